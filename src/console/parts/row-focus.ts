// A list changes under the keyboard: rows come, move and go, and a button goes once it has done its work.
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

const CONTROLS = 'a, button';

/** If the focused control goes, the row that is now in its place takes the focus. A button would invite a stray Enter. */
export function useKeptFocus(): RefObject<HTMLTableSectionElement | null> {
  const body = useRef<HTMLTableSectionElement>(null);
  // This is read before the rows change.
  const focused = document.activeElement as HTMLElement;
  const place = body.current?.contains(focused) ? focused.closest('tr')?.sectionRowIndex : undefined;
  useLayoutEffect(() => {
    if (place === undefined || !body.current || document.activeElement !== document.body) return;
    const { rows } = body.current;
    (focused.isConnected ? focused : rows[Math.min(place, rows.length - 1)])?.focus({ preventScroll: true });
  });
  return body;
}

/** The arrows, Home and End go to the same control of another row, or to that row if it has none. */
export function moveAmongRows(event: KeyboardEvent): void {
  const control = event.target as HTMLElement;
  const { rows } = event.currentTarget as HTMLTableSectionElement;
  const place = control.closest('tr')?.sectionRowIndex ?? 0;
  const row = rows[{ ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: rows.length - 1 }[event.key] ?? -1];
  if (!row) return;
  event.preventDefault();
  const cell = row.cells[control.closest('td')?.cellIndex ?? -1];
  const alike = [...(cell?.querySelectorAll<HTMLElement>(CONTROLS) ?? [])];
  (alike.find((each) => control.tagName === 'A' || each.textContent === control.textContent) ?? row).focus();
}
