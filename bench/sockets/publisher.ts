import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { generate } from 'mqtt-packet';

const PUBACK_BYTES = 4;
const LARGEST_ID = 65_535;

/** PUBLISH packets end to end, so that sending any run of them is one write. */
export class Packets {
  readonly count: number;
  private readonly bytes: Buffer;
  private readonly starts = [0];

  constructor(
    messages: readonly { readonly topic: string; readonly payload: Buffer | string }[],
    readonly qos: 0 | 1,
  ) {
    const packets = messages.map(({ topic, payload }, index) =>
      generate({ cmd: 'publish', topic, payload, qos, messageId: 1 + (index % LARGEST_ID), dup: false, retain: false }),
    );
    for (const [index, { length }] of packets.entries()) this.starts.push(this.starts[index] + length);
    this.count = packets.length;
    this.bytes = Buffer.concat(packets);
  }

  between(first: number, end: number): Buffer {
    return this.bytes.subarray(this.starts[first], this.starts[end]);
  }
}

/** An MQTT client that does next to nothing, so that the server is what is measured. */
export class Publisher {
  private static count = 0;

  private constructor(private readonly socket: Socket) {}

  static async connect(url: string): Promise<Publisher> {
    const { hostname: host, port } = new URL(url);
    const socket = connect({ host, port: Number(port), noDelay: true });
    socket.write(generate({ cmd: 'connect', clientId: `publisher${++Publisher.count}`, clean: true, keepalive: 0 }));
    const [connack] = await once(socket, 'data');
    if (connack[3] !== 0) throw new Error(`The broker refused the publisher with code ${connack[3]}.`);
    // A killed server resets the connection, which shows as messages that were not acknowledged.
    socket.on('error', () => {});
    return new Publisher(socket);
  }

  /**
   * As fast as the broker takes them. At QoS 1 it resolves to the number that were acknowledged, once that is all of
   * them or the connection has ended. MQTT has a broker acknowledge in order.
   */
  send(packets: Packets, inFlight = 1000, onProgress?: (acknowledged: number) => void): Promise<number> {
    const { socket } = this;
    const { count } = packets;
    if (packets.qos === 0) return new Promise((resolve) => socket.write(packets.between(0, count), () => resolve(0)));
    let sent = 0;
    let heardBytes = 0;
    const acknowledged = (): number => Math.floor(heardBytes / PUBACK_BYTES);
    const fillWindow = (): void => {
      const end = Math.min(count, acknowledged() + inFlight);
      if (end > sent) socket.write(packets.between(sent, end));
      sent = end;
    };
    return new Promise((resolve) => {
      const finish = (): void => {
        socket.off('data', hear).off('close', finish);
        resolve(acknowledged());
      };
      const hear = (chunk: Buffer): void => {
        heardBytes += chunk.length;
        fillWindow();
        onProgress?.(acknowledged());
        if (acknowledged() === count) finish();
      };
      socket.on('data', hear).on('close', finish);
      fillWindow();
    });
  }

  /** Sends each packet once it is due by `performance.now()`, however far behind the broker is. */
  async sendOnSchedule(packets: Packets, dueAt: (index: number) => number): Promise<void> {
    for (let sent = 0; sent < packets.count; await sleep(1)) {
      const first = sent;
      for (const now = performance.now(); sent < packets.count && dueAt(sent) <= now; ) sent++;
      if (sent > first) this.socket.write(packets.between(first, sent));
    }
  }

  async subscribe(topic: string): Promise<void> {
    this.socket.write(generate({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic, qos: 0 }] }));
    await once(this.socket, 'data');
  }

  /** Resolves once as many bytes have come as these packets have. */
  discard(packets: Packets): Promise<void> {
    let left = packets.between(0, packets.count).length;
    return new Promise((resolve) => this.socket.on('data', ({ length }) => (left -= length) <= 0 && resolve()));
  }

  close(): void {
    this.socket.destroy();
  }
}
