import { randomUUID } from 'node:crypto';
import { connect, type MqttClient } from 'mqtt';
import { inTime } from '../../bench/sockets/program.js';

/** A persistent session on the embedded broker, which must get every acknowledged message of its topics. */
export class QueuedSubscriber {
  private readonly received = new Set<string>();
  private client: MqttClient | undefined;

  constructor(
    readonly name: string,
    readonly topics: readonly string[],
    /** Whether it is connected while the server is killed. If not, all that it gets has waited in its queue. */
    private readonly staysConnected: boolean,
  ) {}

  /** It subscribes only this once, so its subscriptions must last too. */
  async start(url: string): Promise<void> {
    const client = this.connect(url);
    await inTime('a subscription', client.subscribeAsync([...this.topics, this.name], { qos: 1 }));
    if (!this.staysConnected) await client.endAsync();
  }

  /** Fetches its queue from a server that has started again, and throws unless all these payloads have come. */
  async expect(url: string, payloads: readonly string[]): Promise<void> {
    const client = this.connect(url);
    const marker = randomUUID();
    const emptied = new Promise<void>((resolve) =>
      client.on('message', (_, payload) => `${payload}` === marker && resolve()),
    );
    client.publish(this.name, marker, { qos: 1 });
    await inTime(`the queue of the subscriber '${this.name}'`, emptied);
    const lost = payloads.filter((payload) => !this.received.has(payload));
    if (lost.length > 0)
      throw new Error(`The subscriber '${this.name}' lost ${lost.length} messages, such as ${lost[0]}.`);
    this.received.clear();
    if (!this.staysConnected) await client.endAsync();
  }

  stop(): void {
    this.client?.end(true);
  }

  private connect(url: string): MqttClient {
    this.stop();
    this.client = connect(url, { clientId: this.name, clean: false, reconnectPeriod: 0 });
    // A kill resets the connection.
    return this.client.on('message', (_, payload) => this.received.add(`${payload}`)).on('error', () => {});
  }
}
