import type { ComponentChildren, VNode } from 'preact';
import { moveAmongRows, useKeptFocus } from './row-focus.js';

interface LogProps<Entry> {
  readonly entries: readonly Entry[];
  /** By heading, which in lower case is the cell's class too. */
  readonly cells: Readonly<Record<string, (entry: Entry) => ComponentChildren>>;
  readonly buttons?: (entry: Entry) => ComponentChildren;
  keyOf(entry: Entry): string | number;
}

/** A table whose rows wrap, and become cards on a phone. */
export function Log<Entry>({ entries, cells, buttons, keyOf }: LogProps<Entry>): VNode {
  return (
    <table class="log">
      <thead>
        <tr>
          {Object.keys(cells).map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
          {buttons && <th aria-label="Controls" />}
        </tr>
      </thead>
      <tbody ref={useKeptFocus()} onKeyDown={moveAmongRows}>
        {entries.map((entry) => (
          <tr key={keyOf(entry)} tabIndex={-1}>
            {Object.entries(cells).map(([heading, cell]) => (
              <td key={heading} class={heading.toLowerCase()}>
                <div>{cell(entry)}</div>
              </td>
            ))}
            {buttons && (
              <td class="more">
                <div class="row">{buttons(entry)}</div>
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
