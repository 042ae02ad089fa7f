import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gunzipSync } from 'node:zlib';
import { celsiusOf, numberOf } from './plant.js';

interface MinuteRow {
  readonly Device: string;
  readonly Start: string;
  readonly Samples: number;
  readonly P95: number;
}

/** Stands in for Kusto's streaming ingestion, and checks each finished minute that it is sent. */
export class Cloud {
  /** How many different windows have come. */
  windows = 0;
  readonly wrongRows: string[] = [];
  private readonly hasCome: Uint8Array;
  private readonly server = createServer((request, response) => {
    const parts: Buffer[] = [];
    request.on('data', (part) => parts.push(part));
    request.on('end', () => {
      for (const line of gunzipSync(Buffer.concat(parts)).toString().trimEnd().split('\n')) this.take(line);
      response.end('{}');
    });
  });

  constructor(readings: number) {
    this.hasCome = new Uint8Array(readings);
  }

  /** Gives its URL. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  private take(line: string): void {
    const { Device, Start, Samples, P95 } = JSON.parse(line) as MinuteRow;
    const number = numberOf(Device, Start);
    if (Samples !== 1 || P95 !== celsiusOf(number)) this.wrongRows.push(line);
    if (this.hasCome[number] === 0) this.windows++;
    this.hasCome[number] = 1;
  }
}
