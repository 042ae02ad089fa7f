import { type Contender, type Figure, nanosecondsEach, race, ratio } from '../measure.js';
import { scratchFolder } from '../sockets/program.js';
import { bikeEvents, inBatches, jsonMessages, openCity } from '../workloads/bikes.js';
import { nestedMessages, openNested, telemetry, WHOLE_MESSAGE } from '../workloads/nested.js';
import { BATCH } from '../workloads/pipeline.js';

/** Eight chunks of each table, so that most are compressed while later rows come in. */
const MESSAGES = 524_288;
const ROUNDS = 5;

const CASES = {
  flat: {
    work: 'The hot path',
    open: openCity,
    messages: () => jsonMessages(bikeEvents(MESSAGES)),
    options: undefined,
  },
  nested: {
    work: 'Telemetry in an envelope',
    open: (options: { dataDir?: string }) => openNested(telemetry, options),
    messages: () => nestedMessages(telemetry, MESSAGES, 0),
    options: WHOLE_MESSAGE,
  },
};

/** Each batch waits for its sync. Closing is timed too, so no compression is left undone. */
export async function durableIngestion(name: keyof typeof CASES): Promise<Figure[]> {
  const { work, open, messages, options } = CASES[name];
  const batches = inBatches(messages(), BATCH);
  const ingesting =
    (isDurable: boolean): Contender =>
    async () => {
      const edgehouse = await open({ dataDir: isDurable ? scratchFolder() : undefined });
      let rows: unknown;
      return {
        async run() {
          for (const batch of batches) await edgehouse.ingestMessages('Raw', batch, options);
          rows = (await edgehouse.query('Raw | count')).toObjects();
          await edgehouse.close();
        },
        result: () => rows,
      };
    };
  const { durable, inMemory } = await race({ durable: ingesting(true), inMemory: ingesting(false) }, ROUNDS);
  const detail = `${nanosecondsEach(durable, MESSAGES)} a message against ${nanosecondsEach(inMemory, MESSAGES)}`;
  return [{ work: `${work} with a data folder, against in memory`, ...ratio(inMemory, durable), detail }];
}
