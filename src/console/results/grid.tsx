import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { type Field, isNumeric } from '../../core/types.js';
import { IconButton } from '../parts/icon.js';
import { useSize } from '../parts/size.js';
import { ColumnEdge } from './column-edge.js';
import { type Cell, cellText, type Result } from './result.js';
import { RowDetails } from './row-details.js';
import { type Order, sortedRows } from './sort.js';

/** As in results.css. */
const ROW_PIXELS = 32;
const SPARE_ROWS = 8;
const SAMPLED_ROWS = 100;
const SHOWN_CHARACTERS = 1000;
const PADDING_PIXELS = 32;
const LETTER_PIXELS = 8;
const DIGIT_PIXELS = 9;
const MOST_TEXT_PIXELS = 420;

interface GridProps {
  readonly result: Result;
  /** For a parent that must know the order. */
  readonly sorting?: readonly [Order | undefined, (order: Order | undefined) => void];
  /** Gives each heading a button. */
  onSetAlert?(column: Field): void;
}

/** Text may be cut short, so a sample sets its width. A number or a time that was cut would read as another. */
function widthsOf({ columns, rows }: Result, hasButtons: boolean): number[] {
  const sample = rows.slice(0, SAMPLED_ROWS);
  return columns.map(({ name, type }, index) => {
    const isText = (cell: Cell): boolean =>
      type === 'string' || (type === 'dynamic' && typeof cell !== 'number' && typeof cell !== 'bigint');
    const letters = Math.max(
      name.length + (hasButtons ? 5 : 2),
      ...sample.map(({ [index]: cell }) => cellText(cell).length),
    );
    const digits = rows.reduce(
      (most, { [index]: cell }) => (isText(cell) ? most : Math.max(most, String(cell).length)),
      0,
    );
    return PADDING_PIXELS + Math.max(Math.min(MOST_TEXT_PIXELS, letters * LETTER_PIXELS), digits * DIGIT_PIXELS);
  });
}

/** Only the rows in view are in the page. */
export function Grid({ result, sorting, onSetAlert }: GridProps): VNode {
  const { columns } = result;
  const [scroller, { height }] = useSize<HTMLDivElement>();
  const [scrollTop, setScrollTop] = useState(0);
  const ownSorting = useState<Order>();
  const [order, setOrder] = sorting ?? ownSorting;
  const [resized, setResized] = useState<ReadonlyMap<string, number>>(new Map());
  const [opened, setOpened] = useState<readonly Cell[]>();
  const rows = useMemo(() => sortedRows(result, order), [result, order]);
  const fitted = useMemo(() => widthsOf(result, onSetAlert !== undefined), [result, onSetAlert === undefined]);
  const widths = columns.map(({ name }, index) => resized.get(name) ?? fitted[index]);
  const first = Math.max(0, Math.min(Math.floor(scrollTop / ROW_PIXELS), rows.length) - SPARE_ROWS);
  const shown = rows.slice(first, first + Math.ceil(height / ROW_PIXELS) + 2 * SPARE_ROWS);
  const alignments = columns.map(({ type }) => (isNumeric(type) ? 'number' : ''));
  const sortBy = (column: number): void =>
    setOrder(
      order?.column === column && order.isDescending ? undefined : { column, isDescending: order?.column === column },
    );
  // Until a column is resized, they all stretch to fill the grid. They then stay as wide as they are.
  const resize = (name: string, width: number): void => {
    const headings = [...(scroller.current?.querySelectorAll('th') ?? [])];
    setResized(new Map(headings.map((th, index) => [columns[index].name, th.offsetWidth])).set(name, width));
  };
  const gap = (count: number): VNode => <tr class="gap" style={{ height: `${count * ROW_PIXELS}px` }} />;
  return (
    <div class="grid" ref={scroller} onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}>
      <table class={resized.size > 0 ? 'resized' : ''} aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th
                key={column.name}
                class={alignments[index]}
                style={{ width: `${widths[index]}px` }}
                aria-sort={order?.column === index ? (order.isDescending ? 'descending' : 'ascending') : undefined}
              >
                <div>
                  <button
                    type="button"
                    class="sort clipped"
                    title={`${column.name}: ${column.type}`}
                    onClick={() => sortBy(index)}
                  >
                    {column.name}
                  </button>
                  {onSetAlert && (
                    <IconButton icon="bell" label={`Set alert on ${column.name}`} onClick={() => onSetAlert(column)} />
                  )}
                </div>
                <ColumnEdge name={column.name} width={widths[index]} onResize={(width) => resize(column.name, width)} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {gap(first)}
          {shown.map((row, offset) => (
            <tr
              key={first + offset}
              aria-rowindex={first + offset + 2}
              tabIndex={first + offset === Math.min(Math.ceil(scrollTop / ROW_PIXELS), rows.length - 1) ? 0 : -1}
              onClick={() => getSelection()?.isCollapsed && setOpened(row)}
              onKeyDown={(event) => onRowKey(event, () => setOpened(row))}
            >
              {row.map((cell, index) => (
                <td key={index} class={cell === null ? `null ${alignments[index]}` : alignments[index]}>
                  {cellText(cell).slice(0, SHOWN_CHARACTERS)}
                </td>
              ))}
            </tr>
          ))}
          {gap(rows.length - first - shown.length)}
        </tbody>
      </table>
      {opened && <RowDetails columns={columns} row={opened} onClose={() => setOpened(undefined)} />}
    </div>
  );
}

function onRowKey(event: KeyboardEvent, open: () => void): void {
  const row = event.currentTarget as HTMLElement;
  if (event.key === 'Enter') open();
  else if (event.key === 'ArrowDown') (row.nextElementSibling as HTMLElement).focus();
  else if (event.key === 'ArrowUp') (row.previousElementSibling as HTMLElement).focus();
  else return;
  event.preventDefault();
}
