// Edgehouse has its own small Kafka client, because a source must read from offsets that are stored with its rows, with
// no group to wait for after a crash, and with a bound on what a batch expands to. `Cluster` knows the brokers,
// consumer.ts and producer.ts move the records, and group.ts shares partitions. None of it loads until it is used.

import { retryLater } from '../../connector/retry.js';
import { type Address, addressText } from '../address.js';
import { type Api, metadata } from './apis.js';
import { Connection } from './connection.js';
import { Code, expectNoError } from './errors.js';
import type { Access } from './settings.js';

export interface Layout {
  readonly clusterId: string;
  /** By partition. One that has no leader now can be neither read nor written. */
  readonly leaders: readonly (Address | undefined)[];
}

/** The connections to one cluster. Each opens when it is needed. */
export class Cluster {
  private readonly connections = new Map<string, Connection>();
  /** Those to ask about the cluster. The one that answered last comes first. */
  private known: readonly Address[];
  private isClosed = false;

  constructor(
    readonly access: Access,
    readonly timeoutMilliseconds: number,
  ) {
    this.known = access.brokers;
  }

  connectionTo(address: Address): Connection {
    if (this.isClosed) throw retryLater('The connections to Kafka were closed.');
    const name = addressText(address);
    let connection = this.connections.get(name);
    if (!connection || connection.hasEnded) {
      for (const [other, { hasEnded }] of this.connections) if (hasEnded) this.connections.delete(other);
      connection = new Connection(address, this.access, this.timeoutMilliseconds);
      this.connections.set(name, connection);
    }
    return connection;
  }

  /** Throws the first broker's failure if none answers. */
  async askAny<Request, Answer>(api: Api<Request, Answer>, request: Request): Promise<Answer> {
    let failure: unknown;
    for (const address of this.known) {
      try {
        const answer = await this.connectionTo(address).ask(api, request);
        this.known = [address, ...this.known.filter((other) => other !== address)];
        return answer;
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }

  /** With `mayCreate`, a cluster that creates topics on demand does so. */
  async layout({ mayCreate = false } = {}): Promise<Layout> {
    const { topic } = this.access;
    const request = { topics: [topic], mayCreate: Number(mayCreate) };
    const { brokers, clusterId, topics } = await this.askAny(metadata, request);
    const [found = { error: Code.UNKNOWN_TOPIC_OR_PARTITION, partitions: [] }] = topics;
    expectNoError(`the topic '${topic}'`, found);
    if (found.partitions.length === 0) throw retryLater(`The topic '${topic}' has no partitions yet.`);
    const byName = new Map(
      [this.known[0], ...this.access.brokers, ...brokers].map((each) => [addressText(each), each]),
    );
    this.known = [...byName.values()];
    const inOrder = found.partitions.toSorted((left, right) => left.partition - right.partition);
    return { clusterId, leaders: inOrder.map(({ leader }) => brokers.find(({ id }) => id === leader)) };
  }

  close(): void {
    this.isClosed = true;
    for (const connection of this.connections.values()) connection.close();
  }
}
