import { setTimeout as sleep } from 'node:timers/promises';
import { mosquitto } from '../../bench/sockets/mosquitto.js';
import { scratchFolder } from '../../bench/sockets/program.js';
import { Server } from '../../bench/sockets/server.js';
import { type Gateway, ordeals, SMALL_HEAP } from '../../test/support/small-heap.js';

const ALLOWED_WAIT_MILLISECONDS = 250;
const POLL_MILLISECONDS = 5;

/** A server on a small heap, whose /healthz is asked again and again while it runs. */
class WatchedServer implements Gateway {
  url = '';
  longestWait = 0;
  peakMegabytes = 0;
  stop = async (): Promise<void> => {};

  constructor(private readonly project: string) {}

  async restart(): Promise<void> {
    await this.stop();
    const { httpUrl, program } = await Server.start(this.project, { nodeFlags: [SMALL_HEAP] });
    this.url = httpUrl;
    // The first request also loads this process's HTTP client.
    await this.askHealth();
    const stopping = new AbortController();
    const polling = this.poll(stopping.signal);
    this.stop = async () => {
      stopping.abort();
      await polling;
      this.peakMegabytes = Math.max(this.peakMegabytes, program.peakResidentMegabytes());
      await program.stop();
    };
  }

  private async poll(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      const start = performance.now();
      await this.askHealth();
      this.longestWait = Math.max(this.longestWait, performance.now() - start);
      await sleep(POLL_MILLISECONDS);
    }
  }

  private async askHealth(): Promise<void> {
    const response = await fetch(`${this.url}/healthz`);
    const body = await response.text();
    if (!response.ok) throw new Error(`/healthz answered ${response.status}: ${body}`);
  }
}

/** Plays each ordeal against a new server, and throws if /healthz was kept waiting for too long in any. */
export async function strainSmallHeap(): Promise<void> {
  const broker = await mosquitto();
  let longestWait = 0;
  console.log('On a heap of 256 MB, the longest wait for /healthz and the most resident memory:');
  for (const { name, files, play } of ordeals) {
    const server = new WatchedServer(scratchFolder(files(broker.url)));
    await server.restart();
    await play(server, broker.url);
    await server.stop();
    const [wait, peak] = [server.longestWait, server.peakMegabytes].map((figure) => figure.toFixed(0).padStart(5));
    console.log(`${wait} ms ${peak} MB  ${name}`);
    longestWait = Math.max(longestWait, server.longestWait);
  }
  await broker.stop();
  if (longestWait > ALLOWED_WAIT_MILLISECONDS) {
    throw new Error(`/healthz waited ${longestWait.toFixed(0)} ms, and ${ALLOWED_WAIT_MILLISECONDS} are allowed.`);
  }
}
