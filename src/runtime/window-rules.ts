import type { Batch } from '../columns/batch.js';
import type { View } from '../engine/database/view.js';
import { storedFields } from '../engine/plan/plan.js';
import { finishedAfterOf, windowStreamOf } from '../rules/table-plan.js';
import { type WindowMark, windowMarks } from '../storage/window-marks.js';
import { type WindowHost, WindowReader } from './window-reader.js';

const READER = 'rules ';

/**
 * Shows rules the finished windows of the views that they watch. The windows are logged with the mark that passes
 * them, so recovery neither loses an alert nor raises one twice.
 */
export class WindowRules {
  private readonly readers = new Map<string, WindowReader>();

  constructor(private readonly host: WindowHost) {
    host.events.on('restructured', () => this.arrange());
    host.problems.watch(() =>
      [...this.readers.values()].flatMap(({ failure, mark }) =>
        failure ? [[`windows of ${mark.view}`, failure]] : [],
      ),
    );
  }

  /** Rules with the same view and `finishedAfter` share a reader. A new one starts with the next window to finish. */
  arrange(): void {
    const { host, readers } = this;
    const wanted = new Map<string, WindowMark>();
    for (const { definition } of host.rules.list()) {
      const { table: view } = definition;
      if (view === undefined || !host.database.views.has(view)) continue;
      const finishedAfter = finishedAfterOf(definition);
      wanted.set(READER + windowStreamOf(view, finishedAfter), { view, finishedAfter, since: host.moment() });
    }
    if (wanted.size + readers.size === 0) return;
    const marks = windowMarks(host);
    for (const key of [...marks.entries.keys()].filter((each) => each.startsWith(READER) && !wanted.has(each))) {
      readers.get(key)?.close();
      readers.delete(key);
      marks.delete(key);
    }
    for (const [key, first] of wanted) {
      if (readers.has(key)) continue;
      if (!marks.get(key)) marks.set(key, first);
      const take = (view: View, rows: Batch | undefined, mark: WindowMark): void => this.take(key, view, rows, mark);
      readers.set(key, new WindowReader(host, marks.get(key) ?? first, { isFull: () => false, take }));
    }
  }

  private take(key: string, view: View, rows: Batch | undefined, mark: WindowMark): void {
    const { host } = this;
    if (rows?.length === 0) return;
    const moment = host.moment();
    const schema = storedFields({ schema: view.schema, stamped: true });
    // A column that cannot be read must fail here, and not half way into the log.
    for (const index of schema.keys()) rows?.column(index);
    const stream = windowStreamOf(mark.view, mark.finishedAfter);
    host.record(rows ? { kind: 'windows', stream, schema, rows, moment } : { kind: 'pulse', moment });
    windowMarks(host).set(key, mark);
  }
}
