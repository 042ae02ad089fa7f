import { hostname } from 'node:os';
import { DeliveryError, outcomeOf, retryLater } from '../../connector/retry.js';
import type { RowResults } from '../../forward/target.js';
import { produce } from './apis.js';
import { Cluster, type Layout } from './cluster.js';
import { Code, refusalText } from './errors.js';
import { batchOf, type NewRecord } from './records.js';
import type { Access } from './settings.js';
import type { ValueOf } from './wire.js';

/** Event Hubs asks for more than 20 s. */
const REPLICATION_MILLISECONDS = 30_000;
const SILENCE_MILLISECONDS = 30_000;
/** Azure drops idle connections after 4 minutes, so they are made anew, and the layout asked for, sooner. */
const SESSION_MILLISECONDS = 180_000;
/** The errors that blame a record. An invalid one may also be due to a setting, such as no `key` for a compacted topic. */
const MAX_REFUSALS = new Map([
  [Code.MESSAGE_TOO_LARGE, 1],
  [Code.RECORD_LIST_TOO_LARGE, 1],
  [Code.INVALID_RECORD, 3],
  [Code.CORRUPT_MESSAGE, 3],
]);

/** Sends records to one topic, one call at a time. A record counts as sent once all replicas in sync have it. */
export class Producer {
  private session: { cluster: Cluster; layout: Promise<Layout>; end: number } | undefined;
  /** Chooses the partition of records with no key. They keep their order, and gateways spread over the partitions. */
  private readonly defaultKey: Buffer;

  constructor(
    private readonly access: Access,
    table: string,
  ) {
    this.defaultKey = Buffer.from(`${hostname()}/${table}`);
  }

  async send(records: readonly NewRecord[], signal: AbortSignal): Promise<RowResults> {
    signal.throwIfAborted();
    const { cluster, layout } = this.open();
    const close = (): void => {
      if (this.session?.cluster === cluster) this.close();
    };
    signal.addEventListener('abort', close);
    try {
      const results = await this.sendAll(cluster, await layout, records);
      if (results.some(isOutage)) close();
      return results;
    } catch (error) {
      close();
      throw error;
    } finally {
      signal.removeEventListener('abort', close);
    }
  }

  close(): void {
    this.session?.cluster.close();
    this.session = undefined;
  }

  private open(): { cluster: Cluster; layout: Promise<Layout> } {
    if (this.session && performance.now() < this.session.end) return this.session;
    this.close();
    const cluster = new Cluster(this.access, SILENCE_MILLISECONDS);
    const layout = cluster.layout({ mayCreate: true });
    this.session = { cluster, layout, end: performance.now() + SESSION_MILLISECONDS };
    return this.session;
  }

  /** A partition takes or refuses its records as one batch. */
  private sendAll(cluster: Cluster, { leaders }: Layout, records: readonly NewRecord[]): Promise<RowResults> {
    const { topic } = this.access;
    const time = BigInt(Date.now());
    const partitions = records.map(({ key = this.defaultKey }) => partitionOf(key, leaders.length));
    const byPartition = leaders.map((): NewRecord[] => []);
    for (const [place, record] of records.entries()) byPartition[partitions[place]].push(record);
    const batches = byPartition.flatMap((own, partition) => {
      const leader = leaders[partition];
      if (own.length === 0) return [];
      if (!leader) throw retryLater(`Partition ${partition} of the topic '${topic}' has no leader.`);
      return { leader, partition, records: batchOf(own, time) };
    });
    const outcomes: Promise<void>[] = [];
    for (const leader of new Set(batches.map((batch) => batch.leader))) {
      const led = batches.filter((batch) => batch.leader === leader);
      const request = { timeoutMilliseconds: REPLICATION_MILLISECONDS, topics: [{ topic, partitions: led }] };
      const answered = cluster.connectionTo(leader).ask(produce, request, REPLICATION_MILLISECONDS);
      for (const { partition } of led)
        outcomes[partition] = answered.then((answer) => checkTaken(answer, topic, partition));
    }
    return Promise.allSettled(partitions.map((partition) => outcomes[partition]));
  }
}

function checkTaken({ topics }: ValueOf<typeof produce.answer>, topic: string, partition: number): void {
  const error = topics[0]?.partitions.find((each) => each.partition === partition)?.error ?? Code.UNKNOWN_SERVER_ERROR;
  if (error === Code.NONE) return;
  throw new DeliveryError(refusalText(`partition ${partition} of the topic '${topic}'`, error), {
    maxRefusals: MAX_REFUSALS.get(error),
  });
}

/** A refusal of records leaves the connections and the layout as good as they were. */
function isOutage(result: RowResults[number]): boolean {
  return result.status === 'rejected' && outcomeOf(result.reason).maxRefusals === undefined;
}

/** By MurmurHash2 with Kafka's seed, so that a key goes where Java's producer would put it. */
function partitionOf(key: Buffer, partitions: number): number {
  const mix = (value: number): number => Math.imul(value, 0x5bd1e995);
  let [hash, at] = [0x9747b28c ^ key.length, 0];
  for (; at + 4 <= key.length; at += 4) {
    const word = mix(key.readInt32LE(at));
    hash = mix(hash) ^ mix(word ^ (word >>> 24));
  }
  if (at < key.length) hash = mix(hash ^ key.readUIntLE(at, key.length - at));
  hash = mix(hash ^ (hash >>> 13));
  return ((hash ^ (hash >>> 15)) & 0x7fffffff) % partitions;
}
