import { hostname } from 'node:os';
import { giveUp, retryLater } from '../../connector/retry.js';
import type { RowResults } from '../../forward/target.js';
import type { Address } from '../address.js';
import { produce } from './apis.js';
import { Cluster, type Layout } from './cluster.js';
import { Code, refusal, refusalText } from './errors.js';
import { batchOf, type NewRecord } from './records.js';
import type { Access } from './settings.js';

/** Event Hubs asks for more than 20 s. */
const REPLICATION_MILLISECONDS = 30_000;
const SILENCE_MILLISECONDS = 30_000;
/** Azure drops idle connections after 4 minutes, so they are made anew, and the layout asked for, sooner. */
const SESSION_MILLISECONDS = 180_000;
const MEANS_TOO_LARGE = [Code.MESSAGE_TOO_LARGE, Code.RECORD_LIST_TOO_LARGE];
/** A record can be at fault, and so can a setting, such as no `key` for a compacted topic. */
const MEANS_INVALID = [Code.INVALID_RECORD, Code.CORRUPT_MESSAGE];
const MAX_REFUSALS = 3;
const SENT: PromiseSettledResult<void> = { status: 'fulfilled', value: undefined };

/** Records for one partition, by their places in a send. */
interface Share {
  readonly partition: number;
  readonly places: readonly number[];
}

/** Sends records to one topic, one call at a time. A record counts as sent once all replicas in sync have it. */
export class Producer {
  private session: { cluster: Cluster; layout: Promise<Layout>; end: number } | undefined;
  /** Records with no key go where this one would: to one partition, to keep their order, and not every gateway's. */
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
      if (results.some((result) => result !== SENT)) close();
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
    this.session = {
      cluster,
      layout: cluster.layout({ mayCreate: true }),
      end: performance.now() + SESSION_MILLISECONDS,
    };
    return this.session;
  }

  private async sendAll(cluster: Cluster, { leaders }: Layout, records: readonly NewRecord[]): Promise<RowResults> {
    const { topic } = this.access;
    const byPartition = leaders.map((): number[] => []);
    for (const [place, { key = this.defaultKey }] of records.entries())
      byPartition[partitionOf(key, leaders.length)].push(place);
    const byLeader = new Map<Address, Share[]>();
    for (const [partition, places] of byPartition.entries()) {
      const leader = leaders[partition];
      if (places.length === 0) continue;
      if (!leader) throw retryLater(`Partition ${partition} of the topic '${topic}' has no leader.`);
      byLeader.set(leader, [...(byLeader.get(leader) ?? []), { partition, places }]);
    }
    const results = new Array<PromiseSettledResult<void> | undefined>(records.length).fill(undefined);
    const settle = ({ places }: Share, result: PromiseSettledResult<void>): void => {
      for (const place of places) results[place] = result;
    };
    /** Throws at a failure that is not a record's, so that no later record overtakes. */
    const sendTo = async (leader: Address, shares: readonly Share[]): Promise<void> => {
      const errors = await this.request(cluster, leader, shares, records);
      for (const share of shares) if (errors.get(share.partition) === Code.NONE) settle(share, SENT);
      for (const { partition, places } of shares) {
        const error = errors.get(partition) ?? Code.UNKNOWN_SERVER_ERROR;
        const what = `partition ${partition} of the topic '${topic}'`;
        if (error === Code.NONE) continue;
        if (MEANS_TOO_LARGE.includes(error) && places.length > 1) {
          const middle = places.length >>> 1;
          for (const half of [places.slice(0, middle), places.slice(middle)])
            await sendTo(leader, [{ partition, places: half }]);
        } else if (MEANS_TOO_LARGE.includes(error) || MEANS_INVALID.includes(error)) {
          const reason = giveUp(refusalText(what, error), MEANS_INVALID.includes(error) ? MAX_REFUSALS : 1);
          settle({ partition, places }, { status: 'rejected', reason });
        } else throw refusal(what, error);
      }
    };
    const ended = await Promise.allSettled([...byLeader].map((each) => sendTo(...each)));
    const failure = ended.find(({ status }) => status === 'rejected');
    return results.map((result) => result ?? failure ?? SENT);
  }

  /** Gives each partition's error code. */
  private async request(
    cluster: Cluster,
    leader: Address,
    shares: readonly Share[],
    records: readonly NewRecord[],
  ): Promise<Map<number, Code>> {
    const time = BigInt(Date.now());
    const partitions = shares.map(({ partition, places }) => ({
      partition,
      records: batchOf(
        places.map((place) => records[place]),
        time,
      ),
    }));
    const request = {
      timeoutMilliseconds: REPLICATION_MILLISECONDS,
      topics: [{ topic: this.access.topic, partitions }],
    };
    const { topics } = await cluster.connectionTo(leader).ask(produce, request, REPLICATION_MILLISECONDS);
    return new Map(topics.flatMap((each) => each.partitions).map(({ partition, error }) => [partition, error]));
  }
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
