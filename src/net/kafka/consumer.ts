// Reading goes in rounds. A round starts from the cluster's layout, and fetches from each leader side by side until the
// layout is due again or has changed, or the group must share the partitions anew. What was fetched is stored by one
// leader at a time, as every store logs the offsets of all partitions.

import { setTimeout as sleep } from 'node:timers/promises';
import { retryLater } from '../../connector/retry.js';
import { limits } from '../../core/limits.js';
import type { SourceContext } from '../../sources/source.js';
import type { Address } from '../address.js';
import { fetch, listOffsets } from './apis.js';
import { RecordAttributes } from './attributes.js';
import { Cluster, type Layout } from './cluster.js';
import { Code, expectNoError, refusalText } from './errors.js';
import { Group } from './group.js';
import { kafkaLimits } from './limits.js';
import { type Fetched, Offsets, type Position } from './offsets.js';
import { batchesIn } from './records.js';
import type { Access } from './settings.js';
import { BadDataError, type ValueOf } from './wire.js';

const ROUND_MILLISECONDS = 60_000;
/** While a partition cannot be read, rounds are this short, and it is tried in each. */
const HINDERED_ROUND_MILLISECONDS = 5000;
const FETCH_WAIT_MILLISECONDS = 500;
const COMMIT_MILLISECONDS = 1000;
const FAREWELL_MILLISECONDS = 2000;
const MEANS_LEADER_MOVES = [Code.NOT_LEADER_OR_FOLLOWER, Code.LEADER_NOT_AVAILABLE];
/** About what one takes on the heap. */
const BYTES_OF_A_HEADER = 250;
const TIME_OF = { earliest: -2n, latest: -1n };

export interface Reading {
  readonly from: keyof typeof TIME_OF;
  readonly group: string | undefined;
  readonly timeoutMilliseconds: number;
  readonly sessionMilliseconds: number;
}

type FetchedPartition = ValueOf<typeof fetch.answer>['topics'][number]['partitions'][number];

/** Stores a topic's records until it fails, or the source is closed. */
export async function consume(access: Access, reading: Reading, context: SourceContext<Position>): Promise<void> {
  const cluster = new Cluster(access, reading.timeoutMilliseconds);
  const group =
    reading.group === undefined ? undefined : new Group(cluster, reading.group, reading.sessionMilliseconds);
  const stop = (): void => {
    cluster.close();
    // It first has time to commit and to leave.
    setTimeout(() => group?.close(), group?.mustJoin ? 0 : FAREWELL_MILLISECONDS).unref();
  };
  context.signal.throwIfAborted();
  context.signal.addEventListener('abort', stop);
  try {
    await new Consumer(cluster, group, reading, context, await cluster.layout()).run();
  } finally {
    cluster.close();
    group?.close();
  }
}

class Consumer {
  private readonly offsets: Offsets;
  private readonly topic: string;
  /** Why each partition that is left out of this round cannot be read. */
  private readonly stuck = new Map<number, string>();
  /** The partitions whose leader has moved, since they were last read. */
  private readonly moved = new Set<number>();
  private lastTurn: Promise<unknown> = Promise.resolve();
  private roundEnd = 0;
  private nextCommit = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly group: Group | undefined,
    private readonly reading: Reading,
    private readonly context: SourceContext<Position>,
    private layout: Layout,
  ) {
    this.topic = cluster.access.topic;
    this.offsets = new Offsets(context, `${layout.clusterId}/${this.topic}`, layout.leaders.length);
  }

  async run(): Promise<void> {
    const { cluster, group, context } = this;
    try {
      for (;;) {
        if (group?.mustJoin) await this.join(group);
        await this.round();
        await this.commit();
        const { clusterId, leaders } = this.layout;
        this.layout = await cluster.layout();
        if (this.layout.clusterId !== clusterId) throw retryLater('Another Kafka cluster now answers at this address.');
        if (group && this.layout.leaders.length !== leaders.length) group.mustJoin = true;
      }
    } finally {
      // Without a commit and a farewell, the others in the group take over later, and from an earlier offset.
      await this.commit().catch(() => {});
      if (context.signal.aborted) await group?.leave().catch(() => {});
    }
  }

  /** The group is ahead where another member has read on, and behind where a crash came before a commit. */
  private async join(group: Group): Promise<void> {
    const { offsets } = this;
    const committed = await group.join(offsets.memberId, (memberId) => (offsets.memberId = memberId));
    offsets.move([...committed].filter(([partition, offset]) => offset > (offsets.next.get(partition) ?? -1n)));
    this.layout = await this.cluster.layout();
  }

  private get isRoundOver(): boolean {
    return performance.now() >= this.roundEnd || this.group?.mustJoin === true;
  }

  private async round(): Promise<void> {
    const { leaders } = this.layout;
    const byLeader = new Map<Address, number[]>();
    const own = this.group?.partitions ?? [...leaders.keys()];
    this.roundEnd = performance.now() + ROUND_MILLISECONDS;
    for (const partition of this.stuck.keys()) if (!own.includes(partition)) this.setStuck(partition, undefined);
    for (const partition of own) {
      const leader = leaders[partition];
      if (leader) byLeader.set(leader, [...(byLeader.get(leader) ?? []), partition]);
      else this.setStuck(partition, 'It has no leader.');
    }
    if (byLeader.size === 0) this.context.connected();
    const work = byLeader.size > 0 ? [...byLeader].map((each) => this.readFrom(...each)) : [this.idle()];
    const ended = await Promise.allSettled(work.map((each) => each.finally(() => (this.roundEnd = 0))));
    for (const result of ended) if (result.status === 'rejected') throw result.reason;
  }

  private async idle(): Promise<void> {
    while (!this.isRoundOver) await sleep(FETCH_WAIT_MILLISECONDS, undefined, this.context);
  }

  private async readFrom(leader: Address, led: readonly number[]): Promise<void> {
    const { offsets, context } = this;
    await this.findStarts(leader, led);
    let partitions = led.filter((partition) => offsets.next.has(partition));
    while (partitions.length > 0 && !this.isRoundOver) {
      const fetched = await this.fetch(leader, partitions);
      await this.inTurn(() => this.store(fetched));
      const outOfRange = fetched.flatMap(({ error, partition }) =>
        error === Code.OFFSET_OUT_OF_RANGE ? partition : [],
      );
      await this.restart(leader, outOfRange);
      context.connected();
      if (performance.now() >= this.nextCommit) await this.commit();
      // A broker fills its answer in the order asked, so each partition takes a turn at the front.
      partitions = [...partitions.slice(1), partitions[0]].filter(
        (each) => !this.stuck.has(each) && !this.moved.has(each),
      );
    }
    await this.idle();
  }

  private async fetch(leader: Address, partitions: readonly number[]): Promise<FetchedPartition[]> {
    const { offsets, topic } = this;
    const { fetchBytes, partitionFetchBytes: maxBytes } = kafkaLimits;
    const wanted = partitions.map((partition) => ({ partition, offset: offsets.next.get(partition) ?? 0n, maxBytes }));
    const topics = [{ topic, partitions: wanted }];
    const request = { waitMilliseconds: FETCH_WAIT_MILLISECONDS, maxBytes: fetchBytes, topics };
    const answer = await this.cluster.connectionTo(leader).ask(fetch, request, FETCH_WAIT_MILLISECONDS);
    expectNoError(`the topic '${topic}'`, answer);
    return answer.topics.flatMap((each) => each.partitions).filter((each) => partitions.includes(each.partition));
  }

  private inTurn(work: () => Promise<void> | void): Promise<void> {
    const turn = this.lastTurn.then(work);
    // A failure fails every later turn too, since the offsets in memory may then be behind those that are stored.
    this.lastTurn = turn;
    return turn;
  }

  private async findStarts(leader: Address, led: readonly number[]): Promise<void> {
    const { offsets, reading } = this;
    const fresh = led.filter((partition) => !offsets.next.has(partition));
    const starts = await this.offsetsAt(leader, fresh, (partition) =>
      offsets.isLater(partition) ? 'earliest' : reading.from,
    );
    await this.inTurn(() => offsets.move(starts));
    // After a crash, `latest` would be later.
    if (starts.length > 0) await this.context.durable();
  }

  /** Goes on from the earliest record of partitions that no longer have their offset. */
  private async restart(leader: Address, partitions: readonly number[]): Promise<void> {
    const { offsets, context } = this;
    for (const [partition, earliest] of await this.offsetsAt(leader, partitions, () => 'earliest')) {
      const offset = offsets.next.get(partition) ?? 0n;
      const title = `Partition ${partition} of the topic '${this.topic}'`;
      if (offset === earliest) this.setStuck(partition, refusalText('it', Code.OFFSET_OUT_OF_RANGE));
      else if (offset < earliest)
        context.missed(`${title} dropped offsets ${offset} to ${earliest - 1n} before they were read.`);
      else
        context.missed(
          `${title} now ends before offset ${offset}, as if it was made anew. It is read again from ${earliest}.`,
        );
      await this.inTurn(() => offsets.move([[partition, earliest]]));
    }
  }

  private async offsetsAt(
    leader: Address,
    partitions: readonly number[],
    endOf: (partition: number) => Reading['from'],
  ): Promise<[partition: number, offset: bigint][]> {
    if (partitions.length === 0) return [];
    const wanted = partitions.map((partition) => ({ partition, time: TIME_OF[endOf(partition)] }));
    const { topics } = await this.cluster
      .connectionTo(leader)
      .ask(listOffsets, { topics: [{ topic: this.topic, partitions: wanted }] });
    const found = topics.flatMap((each) => each.partitions);
    for (const { partition, error } of found) if (error !== Code.NONE) this.refused(partition, error);
    return found.filter(({ error }) => error === Code.NONE).map(({ partition, offset }) => [partition, offset]);
  }

  private async store(fetched: readonly FetchedPartition[]): Promise<void> {
    const { offsets, topic } = this;
    const ends = new Map<number, bigint>();
    let messages: Fetched[] = [];
    let bytes = 0;
    for (const { partition, error, records: data, aborted } of fetched) {
      if (error !== Code.NONE) {
        if (error !== Code.OFFSET_OUT_OF_RANGE) this.refused(partition, error);
        continue;
      }
      let next = offsets.next.get(partition) ?? 0n;
      try {
        for await (const { records, nextOffset } of batchesIn(data, aborted)) {
          for (const record of records) {
            // A broker sends whole batches, and the first may have been stored in part.
            if (record.offset < next) continue;
            messages.push({ payload: record.value, topic, attributes: new RecordAttributes(partition, record) });
            next = record.offset + 1n;
            bytes += record.value.length + record.key.length + record.headers.length * BYTES_OF_A_HEADER;
            if (messages.length < limits.batchRows && bytes < kafkaLimits.fetchBytes) continue;
            await offsets.store(messages);
            [messages, bytes] = [[], 0];
          }
          if (nextOffset > next) next = nextOffset;
        }
        this.moved.delete(partition);
        this.setStuck(partition, undefined);
      } catch (failure) {
        if (!(failure instanceof BadDataError)) throw failure;
        this.setStuck(partition, `The batch at offset ${next} is at fault: ${failure.message}.`);
      }
      ends.set(partition, next);
    }
    await offsets.store(messages);
    offsets.move(ends);
  }

  /** A leader that moves is no problem, unless the new layout does not help. */
  private refused(partition: number, error: Code): void {
    if (!MEANS_LEADER_MOVES.includes(error) || this.moved.has(partition))
      this.setStuck(partition, refusalText('it', error));
    else {
      this.moved.add(partition);
      this.endRoundWithin(FETCH_WAIT_MILLISECONDS);
    }
  }

  private setStuck(partition: number, reason: string | undefined): void {
    const { stuck } = this;
    if (reason === undefined && !stuck.delete(partition)) return;
    if (reason !== undefined) {
      stuck.set(partition, reason);
      this.endRoundWithin(HINDERED_ROUND_MILLISECONDS);
    }
    const [first] = stuck;
    const others = stuck.size > 1 ? ` Nor can ${stuck.size - 1} more.` : '';
    this.context.hindered(
      first && `Partition ${first[0]} of the topic '${this.topic}' cannot be read.${others} ${first[1]}`,
    );
  }

  private endRoundWithin(milliseconds: number): void {
    this.roundEnd = Math.min(this.roundEnd, performance.now() + milliseconds);
  }

  private async commit(): Promise<void> {
    if (!this.group) return;
    this.nextCommit = performance.now() + COMMIT_MILLISECONDS;
    const stored = new Map(this.offsets.next);
    await this.context.durable();
    await this.group.commit(stored);
  }
}
