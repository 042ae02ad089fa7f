import { seededRandom } from '../../src/core/random.js';
import { executeCommand } from '../../src/engine/commands/execute.js';
import { Database } from '../../src/engine/database/database.js';
import { liveImageOf } from '../../src/engine/database/image.js';
import { copyOfGroups } from '../../src/engine/database/saved-groups.js';
import { Table } from '../../src/engine/database/table.js';
import { finish } from '../../src/engine/plan/plan.js';
import { pinnedRun, prepareQuery, resultsOf } from '../../src/engine/query.js';
import { parseScript } from '../../src/parser/parse.js';
import { parseTimespan } from '../../src/values/timespan.js';
import { NOW, plainTable } from '../support/kql.js';

/** A database with a built-in table, and a host that notes what it is told. */
export class Site {
  uptime = 0n;
  signals = 0;
  warnings = [];
  isFull = false;
  database = new Database({
    moment: () => ({ now: NOW + this.uptime, uptime: this.uptime }),
    random: seededRandom(7),
    commit: (commit) => {
      if (this.isFull) throw new Error('The disk is full.');
      this.database.apply(commit);
    },
    restructured: () => this.signals++,
    warn: (message) => this.warnings.push(message),
  });

  constructor() {
    const alerts = Table.create('Alerts', [{ name: 'Rule', type: 'string' }], { rows: 100, bytes: 1e6 });
    this.database.tables.set('Alerts', alerts);
  }

  static async with(script) {
    const site = new Site();
    await site.run(script);
    return site;
  }

  /** The result of the last command. */
  async run(text) {
    let result: ReturnType<typeof plainTable>;
    for (const command of parseScript({ text })) result = plainTable(await executeCommand(this.database, command));
    return result;
  }

  async shown(text) {
    return (await this.run(text)).rows;
  }

  query(text) {
    const query = prepareQuery({ text }, { catalog: this.database });
    const run = pinnedRun(query.session.sources, NOW + this.uptime, seededRandom(1));
    return plainTable(finish(resultsOf(query, run))[0]);
  }

  rows(text) {
    return this.query(text).rows;
  }

  ingest(table, ...lines) {
    return this.run(`.ingest inline into table ${table} <|\n${lines.join('\n')}`);
  }

  wait(timespan) {
    this.uptime += parseTimespan(timespan);
  }
}

/** An image that the database's later work leaves alone, as a checkpoint's is. */
export function imageOf(database) {
  const image = liveImageOf(database);
  return { ...image, views: image.views.map((view) => ({ ...view, groups: copyOfGroups(view.groups) })) };
}
