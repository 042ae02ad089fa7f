import { resolve } from 'node:path';
import { BatchBuilder } from '../../src/columns/builder.js';
import { VirtualClock } from '../../src/core/clock.js';
import { seededRandom } from '../../src/core/random.js';
import { TICKS_PER_MILLISECOND, UNIX_EPOCH } from '../../src/core/types.js';
import { applyScripts } from '../../src/project/apply.js';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { Engine } from '../../src/runtime/engine.js';

export const SIM_FRAUD = resolve('examples/sim-fraud');

const START = UNIX_EPOCH + 1_750_000_000_000n * TICKS_PER_MILLISECOND;
const SUBSCRIBERS = 20_000;
const SWITCHES = 5;
/** The part of the calls that are made away from the subscriber's own switch. */
const ROAMING = 0.02;
const BATCH_ROWS = 100;

/** The example's tables and policies, fed a thousand calls for each second of their time. Nothing expires. */
export class CallStream {
  private readonly random = seededRandom(1);
  private calls = 0;

  private constructor(readonly engine: Engine) {}

  static async after(history: number): Promise<CallStream> {
    const engine = new Engine({ clock: new VirtualClock(START) }).start();
    await applyScripts(engine, loadProject(folder(SIM_FRAUD), { isOffline: true }));
    const stream = new CallStream(engine);
    stream.feed(history);
    return stream;
  }

  /** Gives the nanoseconds that the engine took for each call. */
  feed(count: number): number {
    const { engine } = this;
    const { schema } = engine.database.table('Calls');
    let milliseconds = 0;
    for (let fed = 0; fed < count; fed += BATCH_ROWS) {
      const rows = Array.from({ length: BATCH_ROWS }, () => this.nextCall());
      const batch = BatchBuilder.fromRows(schema, rows);
      const start = performance.now();
      engine.ingest('Calls', batch);
      milliseconds += performance.now() - start;
    }
    return (milliseconds * 1e6) / count;
  }

  private nextCall(): [bigint, ...string[]] {
    const subscriber = Math.floor(this.random() * SUBSCRIBERS);
    const place = (subscriber + (this.random() < ROAMING ? 1 : 0)) % SWITCHES;
    const time = START + BigInt(this.calls++) * TICKS_PER_MILLISECOND;
    return [time, `switch-${place}`, `n${subscriber}`, `00101${String(subscriber).padStart(10, '0')}`, 'n0'];
  }
}
