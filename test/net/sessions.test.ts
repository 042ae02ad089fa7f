import { describe, expect, it } from 'vitest';
import { Receipts } from '../../src/net/mqtt/memory.js';
import { eventually, mqttClient, quietSpell, rawMqttClient, reading, startGateway } from '../support/network.js';

const secretOf = (name: string) => `the-secret-of-${name}-0123456789`;
const tokenOf = (name: string, role) => ({ name, role, token: secretOf(name) });
const [pager, wall, device, other] = [
  tokenOf('pager', ['read', 'ingest']),
  tokenOf('wall', 'read'),
  tokenOf('device', 'ingest'),
  tokenOf('other', 'admin'),
];
const tokens = [pager, wall, device, other];
const as = (name: string, more = {}) => ({
  clientId: 'one',
  clean: false,
  username: 'x',
  password: secretOf(name),
  ...more,
});

/** The pager has subscribed and left, and an alert waits for it. */
async function withQueuedAlert() {
  const gateway = await startGateway({ tokens });
  const client = await mqttClient(gateway.mqttUrl, as('pager'));
  await client.subscribeAsync('alerts/#', { qos: 1 });
  await client.endAsync();
  await gateway.network.publish({ topic: 'alerts/oven', payload: 'hot' });
  return gateway;
}

describe('another token with the same client id', () => {
  it.each([
    ['device', false],
    ['device', true],
    ['wall', false],
    ['other', false],
    ['other', true],
  ])('neither reads nor ends a stored session: %s, clean %s', async (name, clean) => {
    const { mqttUrl } = await withQueuedAlert();
    const second = await rawMqttClient(mqttUrl, as(name, { clean }));
    await quietSpell();
    expect(second.packets).toMatchObject([{ cmd: 'connack', sessionPresent: false }]);
    const back = await mqttClient(mqttUrl, as('pager'));
    await eventually(() => back.received).toEqual(['alerts/oven hot']);
  });

  it('neither takes a live connection nor sets off its will, as the same token does', async () => {
    const { mqttUrl, network, numbers } = await startGateway({ tokens });
    const first = await mqttClient(mqttUrl, as('pager', { will: { topic: 'readings/a', payload: '{"N":9}' } }));
    await first.subscribeAsync('alerts/#', { qos: 1 });
    const second = await mqttClient(mqttUrl, as('other', { clean: true }));
    await network.publish({ topic: 'alerts/oven', payload: 'hot' });
    await eventually(() => first.received).toEqual(['alerts/oven hot']);
    expect([second.received, await numbers()]).toEqual([[], []]);
    await mqttClient(mqttUrl, as('pager'));
    await eventually(numbers).toEqual([9]);
    await eventually(() => [first.connected, second.connected]).toEqual([false, true]);
  });

  it('neither shares nor clears the receipts of QoS 2', async () => {
    const { mqttUrl, numbers } = await startGateway({ tokens });
    const send = async (greeting: object, ...more: object[]) => {
      const client = await rawMqttClient(mqttUrl, greeting);
      client.send(reading(0, 2), ...more);
      await eventually(() => client.packets).toHaveLength(2 + more.length);
    };
    await send(as('device'));
    await send(as('other'), { cmd: 'pubrel', messageId: 1 });
    expect(await numbers()).toEqual([0, 0]);
    await rawMqttClient(mqttUrl, as('other', { clean: true }));
    await send(as('device'));
    expect(await numbers()).toEqual([0, 0]);
  });
});

describe('a reload', () => {
  it.each([
    ['removes the token', []],
    ["takes the role 'read' from it", [{ ...pager, role: 'ingest' }]],
    ['gives its name to another secret', [{ ...pager, token: secretOf('successor') }]],
  ])('that %s ends its stored session', async (_, replacement) => {
    const { mqttUrl, network, settings, log } = await withQueuedAlert();
    await network.reconfigure({ ...settings, tokens: [wall, ...replacement] });
    expect(log()).toContain('A persistent MQTT session was ended');
    await network.reconfigure(settings);
    const back = await rawMqttClient(mqttUrl, as('pager'));
    await quietSpell();
    expect(back.packets).toMatchObject([{ sessionPresent: false }]);
  });

  it('that renames a token, or changes its other roles, keeps its session', async () => {
    const { mqttUrl, network, settings } = await withQueuedAlert();
    await network.reconfigure({ ...settings, tokens: [{ ...pager, name: 'renamed', role: 'read' }] });
    const back = await mqttClient(mqttUrl, as('pager'));
    await eventually(() => back.received).toEqual(['alerts/oven hot']);
  });

  it('that brings in tokens gives none of them a session from before', async () => {
    const { mqttUrl, network, settings } = await startGateway();
    const before = await mqttClient(mqttUrl, { clientId: 'one', clean: false });
    await before.subscribeAsync('alerts/#', { qos: 1 });
    await before.endAsync();
    await network.publish({ topic: 'alerts/oven', payload: 'hot' });
    await network.reconfigure({ ...settings, tokens });
    const after = await rawMqttClient(mqttUrl, as('device'));
    await quietSpell();
    expect(after.packets).toMatchObject([{ sessionPresent: false }]);
  });

  it('stops messages to a removed token at once, while its acknowledgements wait for the disk', async () => {
    const { mqttUrl, network, settings, journal, numbers } = await startGateway({ tokens });
    const client = await mqttClient(mqttUrl, as('pager'));
    await client.subscribeAsync('alerts/#');
    journal.stall();
    client.publish('readings/a', '{"N":1}', { qos: 1 });
    await eventually(numbers).toEqual([1]);
    await network.reconfigure({ ...settings, tokens: [wall] });
    await network.publish({ topic: 'alerts/oven', payload: 'hot' });
    await quietSpell();
    expect(client.received).toEqual([]);
  });
});

it("keeps a token's receipts over a restart, and those of version 0.1.0, without storing the token", async () => {
  const before = await startGateway({ tokens });
  const old = new Receipts(before.engine);
  old.add('embedded old', { topic: 'readings/a', payload: Buffer.from('{"N":0}'), qos: 2, retained: false, id: 1 });
  old.persist('embedded old', 1);
  const first = await rawMqttClient(before.mqttUrl, as('device'));
  first.send(reading(0, 2));
  await eventually(() => first.ids('pubrec')).toEqual([1]);
  await before.close();
  expect(JSON.stringify(before.journal.notes)).not.toContain('secret');
  const { mqttUrl, numbers } = await startGateway({ tokens, after: before.journal });
  for (const clientId of ['one', 'old']) {
    const client = await rawMqttClient(mqttUrl, as('device', { clientId }));
    client.send(reading(0, 2, { dup: true }));
    await eventually(() => client.ids('pubrec')).toEqual([1]);
  }
  expect(await numbers()).toEqual([]);
});
