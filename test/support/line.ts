import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { Transform } from 'node:stream';
import { onTestFinished } from 'vitest';

/** `refuse` drops every connection, `hang` keeps them and passes nothing, and `slow` delays every packet. */
export type LineState = 'up' | 'refuse' | 'hang' | 'slow';

const SLOW_MILLISECONDS = 40;

/** A line to a loopback port, which a test can make fail. */
export async function lineTo(port: number) {
  const sockets = new Set<Socket>();
  let state: LineState = 'up';
  const wire = () =>
    new Transform({
      transform(chunk, _, done) {
        if (state === 'slow') setTimeout(done, SLOW_MILLISECONDS, null, chunk);
        else done(null, state === 'hang' ? undefined : chunk);
      },
    });
  const server = createServer((near) => {
    if (state === 'refuse') return void near.resetAndDestroy();
    const far = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.on('close', () => sockets.delete(from)).on('error', () => to.destroy()));
      from.pipe(wire()).pipe(to);
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const set = (next: LineState) => {
    // A connection that has lost bytes cannot go on.
    if (next === 'refuse' || state === 'hang') for (const socket of sockets) socket.destroy();
    state = next;
  };
  onTestFinished(() => {
    set('refuse');
    server.close();
  });
  return { port: (server.address() as AddressInfo).port, set };
}
