import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { networkLimits } from '../../src/net/limits.js';
import { seconds } from '../storage/support.js';
import { NOW } from '../support/kql.js';
import { eventually, mqttClient, quietSpell, range, rawMqttClient, reading, startGateway } from '../support/network.js';
import { brokerOnDisk, lasting, message, V5 } from './support.js';

const DAY = 86_400;

async function subscribeAndLeave(url: string, clientId: string, filter = 'alerts/#', qos = 1, more = {}) {
  const client = await rawMqttClient(url, lasting(clientId, more));
  await client.subscribe(filter, qos);
  await client.leave();
}

async function queuedFor(url: string, clientId: string, more = {}) {
  const client = await rawMqttClient(url, lasting(clientId, more));
  await client.ping();
  return client.payloads();
}

const storedMessages = (journal) => journal.notes.filter(({ ledger, value }) => ledger === 'broker-messages' && value);

describe('after a power cut', () => {
  it('a subscriber that was away gets the alert, and retained messages are there', async () => {
    const before = await brokerOnDisk();
    await subscribeAndLeave(before.url, 'pager');
    await before.network.publish({ topic: 'alerts/oven', payload: 'hot' });
    await before.network.publish({ topic: 'state/a', payload: 'on', retain: true });
    await before.network.publish({ topic: 'state/b', payload: 'on', retain: true });
    await before.network.publish({ topic: 'state/b', payload: '', retain: true });
    const { url, network } = await before.afterPowerCut();
    await network.publish({ topic: 'alerts/oven', payload: 'hotter' });
    const pager = await rawMqttClient(url, lasting('pager'));
    await pager.subscribe('state/#');
    await eventually(pager.payloads).toEqual(['hot', 'hotter', 'on']);
    expect(pager.packets[0]).toMatchObject({ sessionPresent: true });
  });

  it('a connected subscriber gets what it had not acknowledged, with its properties', async () => {
    const before = await brokerOnDisk();
    const session = lasting('pager', { ...V5, properties: { sessionExpiryInterval: 60 } });
    const pager = await rawMqttClient(before.url, session);
    await pager.subscribe('alerts/#', 1, {}, { subscriptionIdentifier: 7 });
    const device = await rawMqttClient(before.url, V5);
    const properties = { contentType: 'text/plain', userProperties: { site: 'north' } };
    device.send(message('alerts/a', Buffer.of(0, 0xff), 1, { properties }));
    await eventually(() => device.ids('puback')).toEqual([1]);
    const back = await rawMqttClient((await before.afterPowerCut()).url, session);
    await eventually(() => back.all('publish')).toMatchObject([
      { payload: Buffer.of(0, 0xff), dup: true, properties: { ...properties, subscriptionIdentifier: 7 } },
    ]);
    expect(back.ids('publish')).toEqual(pager.ids('publish'));
  });

  it('a shared subscription keeps what one member had handed to another a moment before', async () => {
    const before = await brokerOnDisk();
    await subscribeAndLeave(before.url, 'first', '$share/pagers/alerts/#');
    await before.network.publish({ topic: 'alerts/oven', payload: 'hot' });
    await (await rawMqttClient(before.url, lasting('second'))).subscribe('$share/pagers/alerts/#');
    const { sessions } = before.network.mqtt.broker;
    sessions.open('anonymous', 'first', true, 0);
    // The cut comes within the grace, however slow this machine is.
    expect(before.engine.ledger('broker-messages').entries.size).toBe(1);
    await before.engine.durable();
    expect(await queuedFor((await before.afterPowerCut()).url, 'second')).toEqual(['hot']);
  });

  it('QoS 2 goes on from where each side was, and nothing comes twice', async () => {
    const before = await brokerOnDisk();
    const pager = await rawMqttClient(before.url, lasting('pager'));
    await pager.subscribe('#', 2);
    const sent = [reading(0, 2), message('other', 'x', 2, { messageId: 2 })];
    const device = await rawMqttClient(before.url, lasting('device'));
    device.send(...sent);
    await eventually(() => pager.ids('publish')).toHaveLength(2);
    const [first, second] = pager.ids('publish');
    pager.send({ cmd: 'pubrec', messageId: first });
    await eventually(() => pager.ids('pubrel')).toEqual([first]);

    const { url, count } = await before.afterPowerCut();
    const resender = await rawMqttClient(url, lasting('device'));
    resender.send(...sent.map((each) => ({ ...each, dup: true })));
    await eventually(() => resender.ids('pubrec')).toEqual([1, 2]);
    const back = await rawMqttClient(url, lasting('pager'));
    await eventually(() => back.ids('pubrel')).toEqual([first]);
    await back.ping();
    expect([back.ids('publish'), await count('Readings')]).toEqual([[second], 1]);
  });

  it('a command has expired if the gateway was off for long enough', async () => {
    const before = await brokerOnDisk();
    await subscribeAndLeave(before.url, 'relay', 'cmnd/#');
    await before.network.publish({ topic: 'cmnd/a', payload: 'OFF', expirySeconds: 60, retain: true });
    await before.network.publish({ topic: 'cmnd/b', payload: 'later', expirySeconds: 7200 });
    const { url, dropped } = await before.afterPowerCut({ clock: new VirtualClock(NOW + seconds(3600)) });
    const relay = await rawMqttClient(url, lasting('relay'));
    await relay.subscribe('cmnd/#');
    await relay.ping();
    expect([relay.payloads(), dropped('expired')]).toEqual([['later'], 1]);
  });

  it('a long absence still counts toward the expiry', async () => {
    const before = await brokerOnDisk({ broker: { sessionExpiry: '3h' } });
    await subscribeAndLeave(before.url, 'pager');
    await before.wait(7200, 600);
    await before.wait(1);
    const after = await before.afterPowerCut();
    expect(after.metric('edgehouse_mqtt_sessions')).toBe(1);
    await after.wait(5400);
    expect(after.metric('edgehouse_mqtt_sessions')).toBe(0);
  });
});

describe('the disk', () => {
  it('has a message, a subscription and a retained message before each is acknowledged', async () => {
    const { mqttUrl, journal, network } = await startGateway();
    await subscribeAndLeave(mqttUrl, 'pager');
    const [device, second] = [await rawMqttClient(mqttUrl), await rawMqttClient(mqttUrl, lasting('second'))];
    const sync = journal.stall();
    const done: string[] = [];
    device.send(message('alerts/a', 'x'));
    second.send({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: 'a', qos: 1 }] });
    void network.publish({ topic: 'alerts/b', payload: 'x' }).then(() => done.push('queued'));
    void network.publish({ topic: 'state', payload: 'x', retain: true }).then(() => done.push('retained'));
    await quietSpell();
    expect([device.packets.length, second.packets.length, done]).toEqual([1, 1, []]);
    sync();
    await eventually(() => [device.packets.length, second.packets.length, done.length]).toEqual([2, 2, 2]);
  });

  it('fails an alert that it cannot keep', async () => {
    const { mqttUrl, journal, network } = await startGateway();
    await subscribeAndLeave(mqttUrl, 'pager');
    journal.fail();
    await expect(network.publish({ topic: 'alerts/b', payload: 'x' })).rejects.toThrow('The disk failed.');
  });

  it('gets a message once for all its queues, and is left empty when they are', async () => {
    const { mqttUrl, journal, network, engine } = await startGateway();
    for (const n of range(5)) await subscribeAndLeave(mqttUrl, `pager${n}`);
    await network.publish({ topic: 'alerts/a', payload: 'x' });
    expect(storedMessages(journal)).toHaveLength(1);
    for (const n of range(5)) await mqttClient(mqttUrl, lasting(`pager${n}`));
    const sizeOf = (name: string) => engine.ledger(`broker-${name}`).entries.size;
    await eventually(() => ['messages', 'queues'].map(sizeOf)).toEqual([0, 0]);
    for (const n of range(5)) await mqttClient(mqttUrl, { clientId: `pager${n}` });
    expect(['sessions', 'subscriptions'].map(sizeOf)).toEqual([0, 0]);
  });

  it('is spared what a subscriber acknowledges at once, a reconnection, and an unchanged retained message', async () => {
    const { mqttUrl, journal, network } = await startGateway();
    await subscribeAndLeave(mqttUrl, 'pager');
    await network.publish({ topic: 'state', payload: 'on', retain: true });
    const written = journal.notes.length;
    await network.publish({ topic: 'state', payload: 'on', retain: true });
    const pager = await mqttClient(mqttUrl, lasting('pager'));
    await pager.subscribeAsync('alerts/#', { qos: 1 });
    expect(journal.notes).toHaveLength(written);
    for (const n of range(100)) await network.publish({ topic: 'alerts/a', payload: `${n}` });
    await eventually(() => pager.received).toHaveLength(100);
    // On a busy machine, some acknowledgements come late.
    expect(storedMessages(journal).length).toBeLessThan(100);
  });

  it('gets only the last of a burst of retained messages', async () => {
    const { mqttUrl, journal } = await startGateway();
    (await rawMqttClient(mqttUrl)).send(...range(100).map((n) => message('state', n, 0, { retain: true })));
    await eventually(() => journal.notes.map(({ value }) => `${value.payload}`)).toEqual(['99']);
  });
});

describe('abandoned sessions', () => {
  it('that fill the memory for all queues cost a pager none of its alerts', async () => {
    const { mqttUrl, network, engine } = await startGateway();
    const large = Buffer.alloc(2 ** 20);
    for (const n of range(10)) {
      await subscribeAndLeave(mqttUrl, `gone${n}`, `bulk/${n}`);
      for (const _ of range(16)) await network.publish({ topic: `bulk/${n}`, payload: large }).catch(() => {});
    }
    await subscribeAndLeave(mqttUrl, 'pager');
    for (const n of range(200)) await network.publish({ topic: 'alerts/a', payload: `${n}`.padEnd(1000) });
    expect((await queuedFor(mqttUrl, 'pager')).map(Number)).toEqual(range(200));
    const [{ value: bytes }] = engine.metrics.named('edgehouse_mqtt_queued_bytes').samples();
    expect(bytes).toBeLessThanOrEqual(networkLimits.allQueuedBytes);
    expect(engine.problems.causeOf('broker queues')).toMatch(/'gone\d' and others are being dropped/);
  });

  it('fail an alert that nobody else takes, and no other, until there is room', async () => {
    const { mqttUrl, network, engine } = await startGateway();
    await subscribeAndLeave(mqttUrl, 'gone');
    const alert = (payload: string) => network.publish({ topic: 'alerts/a', payload });
    await Promise.all(range(networkLimits.queuedMessages).map(() => alert('old')));
    await expect(alert('new')).rejects.toMatchObject({
      kind: 'unavailable',
      message: expect.stringContaining("'gone'"),
    });
    await subscribeAndLeave(mqttUrl, 'pager');
    await alert('new');
    expect(await queuedFor(mqttUrl, 'pager')).toEqual(['new']);
    expect(engine.problems.causeOf('broker queues')).toContain("'gone'");
    await rawMqttClient(mqttUrl, { clientId: 'gone' });
    expect(engine.problems.list()).toEqual([]);
  });

  it('make room for new messages as old ones expire', async () => {
    const clock = new VirtualClock(NOW);
    const { mqttUrl, network } = await startGateway({ clock });
    await subscribeAndLeave(mqttUrl, 'pager');
    const old = { topic: 'alerts/a', payload: 'old', expirySeconds: 5 };
    await Promise.all(range(networkLimits.queuedMessages).map(() => network.publish(old)));
    clock.advance(seconds(5));
    await network.publish({ topic: 'alerts/a', payload: 'new' });
    expect(await queuedFor(mqttUrl, 'pager')).toEqual(['new']);
  });

  it('expire after 30 days, or as their clients ask', async () => {
    const clock = new VirtualClock(NOW);
    const { mqttUrl, network, metrics, log } = await startGateway({ clock });
    const asking = (sessionExpiryInterval: number) => ({ ...V5, properties: { sessionExpiryInterval } });
    await subscribeAndLeave(mqttUrl, 'old');
    await subscribeAndLeave(mqttUrl, 'brief', 'alerts/#', 1, asking(60));
    const greedy = await rawMqttClient(mqttUrl, lasting('greedy', asking(0xffff_ffff)));
    expect(greedy.packets[0]).toMatchObject({ properties: { sessionExpiryInterval: 30 * DAY } });
    await network.publish({ topic: 'alerts/a', payload: 'x' });
    for (const [wait, left] of [
      [59, 3],
      [1, 2],
      [30 * DAY - 61, 2],
      [1, 1],
    ]) {
      clock.advance(seconds(wait));
      expect(await metrics()).toContain(`edgehouse_mqtt_sessions ${left}\n`);
    }
    expect(await metrics()).toContain('{reason="session_expired"} 2\n');
    expect(log()).toContain('expired with messages in its queue');
  });

  it('of one token give way at the limit, those with no subscription first', async () => {
    const tokens = ['pager', 'wall'].map((name) => ({ name, role: 'read' as const, token: name.repeat(5) }));
    const as = (name: string) => ({ username: 'x', password: name.repeat(5) });
    const { sessions } = networkLimits;
    Object.assign(networkLimits, { sessions: 4 });
    try {
      const { mqttUrl } = await startGateway({ tokens });
      await subscribeAndLeave(mqttUrl, 'one', 'a', 1, as('pager'));
      await subscribeAndLeave(mqttUrl, 'first', 'a', 1, as('wall'));
      await subscribeAndLeave(mqttUrl, 'second', 'a', 1, as('wall'));
      await (await rawMqttClient(mqttUrl, lasting('idle', as('wall')))).leave();
      const isKept = async (clientId: string, name: string) =>
        (await rawMqttClient(mqttUrl, lasting(clientId, as(name)))).packets[0].sessionPresent;
      for (const clientId of ['third', 'fourth']) await subscribeAndLeave(mqttUrl, clientId, 'a', 1, as('wall'));
      expect([await isKept('one', 'pager'), await isKept('second', 'wall'), await isKept('first', 'wall')]).toEqual([
        true,
        true,
        false,
      ]);
    } finally {
      Object.assign(networkLimits, { sessions });
    }
  });
});

it('a connected subscriber may fall further behind than one that is away, and loses nothing', async () => {
  const { mqttUrl } = await startGateway();
  const count = 2 * networkLimits.queuedMessages;
  await subscribeAndLeave(mqttUrl, 'reader', 'bulk');
  const slow = await rawMqttClient(mqttUrl, lasting('reader'));
  const device = await rawMqttClient(mqttUrl);
  device.send(...range(count).map((n) => message('bulk', n, 1, { messageId: n + 1 })));
  await eventually(() => device.packets).toHaveLength(count + 1);
  expect(slow.payloads()).toHaveLength(networkLimits.sentInFlight);
  const back = await mqttClient(mqttUrl, lasting('reader'));
  await eventually(() => back.received.length).toBe(count);
  expect(back.received).toEqual(range(count).map((n) => `bulk ${n}`));
});

describe('a connected subscriber that acknowledges nothing', () => {
  it('makes publishers wait for it only once', async () => {
    const { mqttUrl, journal, network } = await startGateway();
    await (await rawMqttClient(mqttUrl, lasting('frozen'))).subscribe('t');
    await network.publish({ topic: 't', payload: 'first' });
    const second = network.publish({ topic: 't', payload: 'second' });
    await setImmediate();
    expect(storedMessages(journal)).toHaveLength(2);
    await second;
  });

  it('holds back what Edgehouse publishes while it is far behind', async () => {
    const { mqttUrl, network } = await startGateway();
    const slow = await rawMqttClient(mqttUrl);
    await slow.subscribe('t');
    await Promise.all(range(networkLimits.queuedMessages - 1).map(() => network.publish({ topic: 't', payload: 'x' })));
    const last = network.publish({ topic: 't', payload: 'x' }).then(() => 'done');
    expect(await Promise.race([last, quietSpell().then(() => 'waiting')])).toBe('waiting');
    slow.send({ cmd: 'puback', messageId: 1 });
    await last;
  });

  it('is disconnected at its limit, and told why', async () => {
    const { mqttUrl, metrics } = await startGateway();
    const [slow, device] = [await rawMqttClient(mqttUrl, V5), await mqttClient(mqttUrl)];
    await slow.subscribe('t');
    for (const _ of range(5)) await device.publishAsync('t', Buffer.alloc(2 ** 23), { qos: 1 });
    await slow.closed;
    expect(slow.packets.at(-1)).toMatchObject({ cmd: 'disconnect', reasonCode: 0x97 });
    expect(await metrics()).toMatch(/slow_clients_total{protocol="mqtt"} 1\n/);
    expect(await metrics()).toContain('edgehouse_mqtt_queued_bytes 0\n');
  });

  it('cannot fill the memory by asking for the same retained messages by many filters', async () => {
    const { mqttUrl, network, log } = await startGateway();
    await network.publish({ topic: range(10).join('/'), payload: Buffer.alloc(2 ** 23), retain: true });
    const client = await rawMqttClient(mqttUrl);
    const filterOf = (bits: number) =>
      range(10)
        .map((level) => ((bits >> level) & 1 ? '+' : level))
        .join('/');
    client.send({
      cmd: 'subscribe',
      messageId: 1,
      subscriptions: range(1000).map((n) => ({ topic: filterOf(n), qos: 0 })),
    });
    await client.closed;
    await eventually(log).toContain('bytes unread');
  });
});
