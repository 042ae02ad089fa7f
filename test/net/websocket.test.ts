import { tableFromArrays, tableToIPC } from 'apache-arrow';
import { pack } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { networkLimits } from '../../src/net/limits.js';
import { eventually, quietSpell, range, startGateway, webSocket } from '../support/network.js';

const INGEST = '/v1/rest/ingest/db/Readings?streamFormat=json';

describe('/ingest', () => {
  it('takes JSON, MessagePack and Arrow in order, and numbers the bad frames', async () => {
    const { url, numbers, rows } = await startGateway();
    const socket = await webSocket(`${url}/ingest/Readings`);
    const arrow = (n: bigint, form: 'stream' | 'file') => tableToIPC(tableFromArrays({ N: BigInt64Array.of(n) }), form);
    for (const frame of ['{"N":1}', pack([{ N: 2 }]), '{"N":', arrow(3n, 'stream'), arrow(4n, 'file')])
      socket.send(frame);
    socket.send(Buffer.of(0xff), { binary: false });
    socket.send('[{"N":5}]');
    await eventually(() => socket.received.at(-1)).toEqual({ ack: 7 });
    expect(socket.received.filter((reply) => reply.error).map((reply) => reply.frame)).toEqual([3, 6]);
    expect(await numbers()).toEqual([1, 2, 3, 4, 5]);
    expect(await rows('DeadLetters | count')).toEqual([[2]]);
  });

  it('acknowledges only after the sync, and all that it took before it closes', async () => {
    const { url, journal, numbers, network } = await startGateway();
    const socket = await webSocket(`${url}/ingest/Readings`);
    const sync = journal.stall();
    for (const N of range(500)) socket.ask({ N });
    await eventually(numbers).toEqual(range(500));
    const closed = network.close();
    await quietSpell();
    expect(socket.received).toEqual([]);
    sync();
    await closed;
    expect(socket.received.at(-1)).toEqual({ ack: 500 });
    expect(await socket.closed).toBe(1001);
  });

  it('stops reading while the disk is full, and goes on from there', async () => {
    const { url, journal, numbers } = await startGateway();
    const socket = await webSocket(`${url}/ingest/Readings`);
    journal.refusal = 'The disk is full.';
    for (const N of range(400)) socket.send(`{"N":${N}}`.padEnd(100_000));
    await quietSpell(300);
    expect(socket.bufferedAmount).toBeGreaterThan(0);
    expect(socket.received).toEqual([]);
    journal.refusal = undefined;
    await eventually(() => socket.received.at(-1)).toEqual({ ack: 400 });
    expect(await numbers()).toEqual(range(400));
  });

  it('refuses an unknown table, and a frame that is too large', async () => {
    const { url, log } = await startGateway();
    await expect(webSocket(`${url}/ingest/Other`)).rejects.toThrow('400');
    await expect(webSocket(`${url}/other`)).rejects.toThrow('404');
    const socket = await webSocket(`${url}/ingest/Readings`);
    socket.send(Buffer.alloc(limits.messageBytes + 1));
    expect(await socket.closed).toBe(1009);
    expect(log()).toContain('over the limit of 16,777,216');
  });
});

describe('/live', () => {
  async function live() {
    const gateway = await startGateway();
    const socket = await webSocket(`${gateway.url}/live`);
    const heard = (id: unknown) => socket.received.filter((reply) => reply.id === id);
    let pings = 0;
    /** Requests are taken in order, so once this one has its answer the earlier ones are in force. */
    const ask = async (...requests: object[]) => {
      const id = `ping ${pings++}`;
      for (const request of [...requests, { id, query: 'print 1' }]) socket.ask(request);
      await eventually(() => heard(id)).toHaveLength(1);
    };
    return { ...gateway, socket, heard, ask, rowsHeard: (id: unknown) => heard(id).flatMap((reply) => reply.rows) };
  }

  it('sends the new rows of a table and of Alerts until it is cancelled', async () => {
    const { ask, post, heard, rowsHeard, engine } = await live();
    const rule = { name: 'high', table: 'Readings', property: 'N', when: { isAbove: 2 } };
    engine.editRules({ verb: 'add', definition: rule });
    await post(INGEST, { N: 1 });
    await ask({ id: 1, table: 'Readings' }, { id: 'alerts', table: 'Alerts' });
    await post(INGEST, { Device: 'a', N: 2 });
    await eventually(() => rowsHeard(1)).toEqual([['a', 2, '', null]]);
    expect(heard(1)[0]).toMatchObject({
      columns: ['Device', 'N', 'Topic', 'Retained'],
      types: ['string', 'long', 'string', 'bool'],
    });
    await ask({ id: 1, cancel: true });
    await post(INGEST, { N: 3 });
    await eventually(() => rowsHeard('alerts')).toHaveLength(1);
    expect(heard(1)).toHaveLength(1);
  });

  it('repeats a query, and ends everything when the client leaves', async () => {
    const { ask, post, rowsHeard, socket, engine } = await live();
    await ask({ id: 'count', query: 'Readings | count', every: '100ms' }, { id: 'rows', table: 'Readings' });
    expect(rowsHeard('count')[0]).toEqual([0]);
    await post(INGEST, { N: 1 });
    await eventually(() => rowsHeard('count').at(-1)).toEqual([1]);
    socket.close();
    await eventually(() => engine.events.listenerCount('rows')).toBe(0);
  });

  it('gives the result that is asked for with its cost, and answers a ping', async () => {
    const { ask, heard } = await live();
    await ask({ id: 1, query: 'print 1; print 2', result: 1 }, { id: 2, ping: true });
    await eventually(() => heard(1)).toMatchObject([{ rows: [[2]] }]);
    expect(heard(1)[0].milliseconds).toBeGreaterThan(0);
    expect(heard(2)).toEqual([{ id: 2, pong: true }]);
  });

  it('follows a change of columns, and says when the table has gone', async () => {
    const { ask, post, heard, rowsHeard, engine } = await live();
    await ask({ id: 1, table: 'Readings' });
    await engine.execute({ text: '.alter table Readings (N: long)' });
    await post(INGEST, { N: 1 });
    await eventually(() => rowsHeard(1)).toEqual([[1]]);
    await engine.execute({ text: '.drop table Readings' });
    await eventually(() => heard(1).at(-1)?.error).toContain("'Readings'");
  });

  it.each([
    [{ id: 1, table: 'Readngs' }, "Did you mean 'Readings'?"],
    [{ id: 1, query: 'Readings | whre' }, 'whre'],
    [{ id: 1, query: 'print 1', every: '1ms' }, 'at least 100ms'],
    [{ id: 1, query: 'print 1', every: 5 }, 'with its unit'],
    [{ id: 1, query: 'print 1', result: 1 }, 'no result number 1'],
    [{ id: 1 }, "'table', or 'query'"],
    [{ table: 'Readings' }, "at 'id'"],
  ])('answers %j with an error, and goes on', async (request, reason) => {
    const { ask, heard } = await live();
    await ask(request);
    expect(heard(request.id ?? null)).toEqual([{ id: request.id ?? null, error: expect.stringContaining(reason) }]);
  });

  it('bounds the subscriptions of one client', async () => {
    const { socket } = await live();
    for (const id of range(networkLimits.liveSubscriptions + 1)) socket.ask({ id, table: 'Readings' });
    await eventually(() => socket.received).toEqual([{ id: 100, error: expect.stringContaining('limit of 100') }]);
  });

  it('drops a frozen client, while another and ingestion go on', async () => {
    const { ask, post, socket, url, log, metrics } = await live();
    await ask({ id: 1, table: 'Readings' });
    socket.pause();
    const healthy = await webSocket(`${url}/live`);
    healthy.ask({ id: 1, table: 'Readings' });
    await quietSpell();
    for (const N of range(70)) await post(INGEST, { N, Device: String(N).padEnd(2 ** 20, 'x') });
    await eventually(() => healthy.received.flatMap((reply) => reply.rows).length).toBe(70);
    expect(log()).toContain('A slow WebSocket client was dropped');
    expect(await metrics()).toContain('edgehouse_slow_clients_total{protocol="websocket"} 1\n');
    socket.resume();
    expect(await socket.closed).toBe(1013);
  });
});
