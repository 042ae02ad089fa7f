import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { type Alert, alertJson } from '../../rules/alert.js';
import { ALERTS_SCHEMA } from '../../runtime/alerts-table.js';
import { Arena } from '../../values/packed/arena.js';
import { writeDatetime } from '../../values/packed/datetime-text.js';
import { appendJson } from '../../values/packed/json-text.js';

/** What comes before each column's value, in whole doubles, of which the last may be only partly used. */
const LEADS = ALERTS_SCHEMA.map(({ name }, index) => {
  const text = `${index === 0 ? '{' : ','}"${name}":`;
  const bytes = Buffer.from(text.padEnd(16));
  return { length: text.length, first: bytes.readDoubleLE(0), second: bytes.readDoubleLE(8) };
});
const SEVERITY = ALERTS_SCHEMA.findIndex(({ name }) => name === 'severity');
const LINE_END = Buffer.from('}\n').readUInt16LE();
const QUOTE = 0x22;

/**
 * Alerts as JSON lines, byte for byte as `alertJson` gives them. A replay prints them by the million, so they are written
 * straight from their rows in `Alerts`, with no string in between.
 */
export class AlertLines {
  private readonly out = new Arena();
  private readonly start = this.out.length;

  get byteLength(): number {
    return this.out.length - this.start;
  }

  add(alerts: readonly Alert[], rows: Batch): void {
    const columns = ALERTS_SCHEMA.map((_, index) => rows.column(index));
    for (let row = 0; row < alerts.length; row++) {
      const alert = alerts[row];
      const hasMore = alert.subject !== undefined || alert.headline !== undefined || alert.context !== undefined;
      if (hasMore) this.out.appendBlock(Buffer.from(`${alertJson(alert)}\n`));
      else this.addRow(columns, row, alert.severity === undefined ? SEVERITY : SEVERITY + 1);
    }
  }

  /** The lines since the last call. They are valid until more are added. */
  take(): Buffer {
    const { out, start } = this;
    const lines = out.bytes.subarray(start, out.length);
    out.length = start;
    return lines;
  }

  private addRow(columns: readonly Column[], row: number, columnCount: number): void {
    const { out } = this;
    for (let index = 0; index < columnCount; index++) {
      const { layout, words, dictionary } = columns[index];
      const { length, first, second } = LEADS[index];
      out.reserve(64);
      const { view } = out;
      view.setFloat64(out.length, first, true);
      view.setFloat64(out.length + 8, second, true);
      out.length += length;
      if (layout === 'coded') appendJson(out, dictionary.arena, dictionary.starts[words[row]]);
      else {
        view.setUint8(out.length, QUOTE);
        out.length = writeDatetime(view, out.length + 1, words[2 * row], words[2 * row + 1], true);
        view.setUint8(out.length++, QUOTE);
      }
    }
    out.view.setUint16(out.length, LINE_END, true);
    out.length += 2;
  }
}
