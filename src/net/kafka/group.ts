// Members of a group share a topic's partitions. All of them join, the coordinator picks one to divide the partitions,
// and each then sends heartbeats, whose answers say when to join again. It is Kafka's classic protocol with the
// assignor `range`, which other clients have by default.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Address } from '../address.js';
import * as apis from './apis.js';
import type { Cluster } from './cluster.js';
import { Connection } from './connection.js';
import { Code, expectNoError, refusal } from './errors.js';
import { Reader, type ValueOf } from './wire.js';

/** How long a rebalance waits for a member to store what it has fetched. */
const REBALANCE_MILLISECONDS = 30_000;
const RETRY_MILLISECONDS = 500;
const COORDINATOR_ATTEMPTS = 10;
const MEANS_JOIN_AGAIN = [Code.REBALANCE_IN_PROGRESS, Code.ILLEGAL_GENERATION, Code.UNKNOWN_MEMBER_ID];
const MEANS_COORDINATOR_MOVES = [
  Code.COORDINATOR_LOAD_IN_PROGRESS,
  Code.COORDINATOR_NOT_AVAILABLE,
  Code.NOT_COORDINATOR,
];

type Members = ValueOf<typeof apis.joinGroup.answer>['members'];
type Assignments = ValueOf<typeof apis.syncGroup.request>['assignments'];

export class Group {
  /** While it is set, stop reading and call `join`, which also throws whatever made the heartbeats fail. */
  mustJoin = true;
  partitions: readonly number[] = [];
  private memberId = '';
  private generation = -1;
  /** Not one of the cluster's, where a heartbeat would wait behind a fetch. */
  private coordinator: Connection | undefined;
  private heartbeats = new AbortController();
  private readonly closing = new AbortController();
  private readonly committed = new Map<number, bigint>();
  private readonly title: string;

  constructor(
    private readonly cluster: Cluster,
    private readonly name: string,
    private readonly sessionMilliseconds: number,
  ) {
    this.title = `the group '${name}'`;
  }

  /**
   * Gives the group's offsets of the partitions that this member now has. `earlierId` is its id in an earlier run, which
   * leaves first, or the group would wait for it until its session ended. `onId` hears the new one.
   */
  async join(earlierId: string | undefined, onId: (memberId: string) => void): Promise<ReadonlyMap<number, bigint>> {
    this.heartbeats.abort();
    for (let moves = 0; ; ) {
      const error = await this.tryJoin(earlierId, onId);
      if (error === Code.NONE) break;
      if (error === Code.UNKNOWN_MEMBER_ID) this.memberId = '';
      if (MEANS_COORDINATOR_MOVES.includes(error) && ++moves < COORDINATOR_ATTEMPTS) this.coordinator?.close();
      else if (!MEANS_JOIN_AGAIN.includes(error)) throw refusal(this.title, error);
      await sleep(RETRY_MILLISECONDS, undefined, this.closing);
    }
    this.mustJoin = false;
    this.heartbeats = new AbortController();
    void this.beat(this.heartbeats.signal);
    return this.committed;
  }

  /** Tells the group of those offsets that are this member's and have moved. */
  async commit(offsets: ReadonlyMap<number, bigint>): Promise<void> {
    const { coordinator, committed } = this;
    const partitions = this.partitions.flatMap((partition) => {
      const offset = offsets.get(partition);
      return offset === undefined || offset === committed.get(partition) ? [] : { partition, offset };
    });
    if (partitions.length === 0 || !coordinator || coordinator.hasEnded) return;
    const { topic } = this.cluster.access;
    const answer = await coordinator.ask(apis.offsetCommit, { ...this.member, topics: [{ topic, partitions }] });
    const { error } = answer.topics[0]?.partitions.find((each) => each.error !== Code.NONE) ?? { error: Code.NONE };
    if (error === Code.NONE) for (const { partition, offset } of partitions) committed.set(partition, offset);
    else if (MEANS_JOIN_AGAIN.includes(error) || MEANS_COORDINATOR_MOVES.includes(error)) this.mustJoin = true;
    else throw refusal(`the offsets of ${this.title}`, error);
  }

  /** Lets the others take over at once. */
  async leave(): Promise<void> {
    this.heartbeats.abort();
    if (this.memberId) await this.coordinator?.ask(apis.leaveGroup, this.member);
  }

  close(): void {
    this.heartbeats.abort();
    this.closing.abort();
    this.coordinator?.close();
  }

  private get member(): ValueOf<typeof apis.heartbeat.request> {
    return { group: this.name, generation: this.generation, memberId: this.memberId };
  }

  private async tryJoin(earlierId: string | undefined, onId: (memberId: string) => void): Promise<Code> {
    const { cluster, name: group, sessionMilliseconds } = this;
    const { topic } = cluster.access;
    this.partitions = [];
    let { coordinator } = this;
    if (!coordinator || coordinator.hasEnded) {
      const found = await cluster.askAny(apis.findCoordinator, { group });
      if (found.error !== Code.NONE) return found.error;
      coordinator = this.connect(found);
    }
    if (earlierId && this.generation < 0) await coordinator.ask(apis.leaveGroup, { group, memberId: earlierId });
    const assignors = [{ name: 'range', subscription: apis.subscription.write({ topics: [topic] }, 0) }];
    const request = { ...this.member, sessionMilliseconds, rebalanceMilliseconds: REBALANCE_MILLISECONDS, assignors };
    const joined = await coordinator.ask(apis.joinGroup, request, REBALANCE_MILLISECONDS);
    if (joined.error !== Code.NONE) return joined.error;
    ({ memberId: this.memberId, generation: this.generation } = joined);
    onId(joined.memberId);
    const assignments = joined.leader === joined.memberId ? await this.divide(joined.members) : [];
    const synced = await coordinator.ask(apis.syncGroup, { ...this.member, assignments }, sessionMilliseconds);
    // librdkafka's coordinator refuses a member that asks only after the leader has answered.
    if (synced.error === Code.INVALID_REQUEST) return Code.REBALANCE_IN_PROGRESS;
    if (synced.error !== Code.NONE) return synced.error;
    const own = synced.assignment.length > 0 ? apis.assignment.read(new Reader(synced.assignment), 0).topics : [];
    const partitions = own.find((each) => each.topic === topic)?.partitions ?? [];
    this.committed.clear();
    if (partitions.length === 0) return Code.NONE;
    const { topics } = await coordinator.ask(apis.offsetFetch, { group, topics: [{ topic, partitions }] });
    for (const { partition, offset, error } of topics[0]?.partitions ?? []) {
      if (error !== Code.NONE) return error;
      if (offset >= 0n) this.committed.set(partition, offset);
    }
    this.partitions = partitions;
    return Code.NONE;
  }

  private connect(address: Address): Connection {
    this.closing.signal.throwIfAborted();
    return (this.coordinator = new Connection(address, this.cluster.access, this.cluster.timeoutMilliseconds));
  }

  /** Each topic's partitions go in even runs to the members that read it. */
  private async divide(members: Members): Promise<Assignments> {
    const readers = members
      .map(({ memberId, subscription }) => ({ memberId, ...apis.subscription.read(new Reader(subscription), 0) }))
      .sort((left, right) => (left.memberId < right.memberId ? -1 : 1));
    const names = [...new Set(readers.flatMap(({ topics }) => topics))];
    const { topics } = await this.cluster.askAny(apis.metadata, { topics: names, mayCreate: 0 });
    for (const each of topics)
      if (each.topic === this.cluster.access.topic) expectNoError(`the topic '${each.topic}'`, each);
    return readers.map((reader) => {
      const shares = topics.flatMap(({ topic, partitions }) => {
        const sharers = readers.filter((each) => each.topics.includes(topic));
        const isOwn = (partition: number): boolean =>
          sharers[Math.floor((partition * sharers.length) / partitions.length)] === reader;
        return sharers.includes(reader) ? { topic, partitions: [...partitions.keys()].filter(isOwn) } : [];
      });
      return { memberId: reader.memberId, assignment: apis.assignment.write({ topics: shares }, 0) };
    });
  }

  private async beat(signal: AbortSignal): Promise<void> {
    try {
      do await sleep(this.sessionMilliseconds / 4, undefined, { signal });
      while ((await this.coordinator?.ask(apis.heartbeat, this.member))?.error === Code.NONE);
    } catch {
      // A failure that lasts comes again in `join`.
    }
    if (!signal.aborted) this.mustJoin = true;
  }
}
