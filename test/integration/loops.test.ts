import { describe, expect, it, onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { filesOf, objectsOf } from '../forward/support.js';
import { eventually, LOOPBACK, mqttClient, quietSpell, range, scratchDirectory } from '../support/network.js';
import { startMosquitto } from '../support/programs.js';

const SCRIPT = `.create table Raw (N: long)

.create table Refined (N: long)

.create table Audit (N: long)

.alter table Refined policy update '[{"IsEnabled": true, "Source": "Raw", "Query": "Raw"}]'`;

describe.each([
  ['the embedded broker', undefined],
  ['Mosquitto, by MQTT 3.1.1', '3.1.1'],
  ['Mosquitto, by MQTT 5', 5],
])('on %s', (_, version) => {
  async function plant(configOf: (broker: object) => object) {
    const outside = version && (await startMosquitto());
    if (outside) onTestFinished(outside.stop);
    const broker = outside ? { url: outside.url, version } : {};
    const sources = ['Raw', 'Audit'].map((table) => ({ name: table, table, mqtt: { topic: 'uns/#', ...broker } }));
    const files = filesOf({ listen: LOOPBACK, sources, ...configOf(broker) }, SCRIPT);
    const dataDir = scratchDirectory();
    let gateway = await Gateway.start(files, { dataDir });
    onTestFinished(() => gateway.close());
    const numbers = async (table: string) => (await objectsOf(gateway.engine, table)).map(({ N }) => N);
    return {
      numbers,
      async send(topic: string, ...list: number[]) {
        const client = await mqttClient(outside ? outside.url : (gateway.network.mqttUrl ?? ''));
        await Promise.all(list.map((n) => client.publishAsync(topic, `{"N":${n}}`, { qos: 1 })));
      },
      async restart() {
        await gateway.close();
        gateway = await Gateway.start(files, { dataDir });
      },
    };
  }

  it("keeps a forward's rows out of the table that feeds it, and takes a device's equal message", async () => {
    const { send, numbers, restart } = await plant((broker) => ({
      forward: [{ table: 'Refined', mqtt: { topic: 'uns/{N}', retain: true, ...broker } }],
    }));
    await send('uns/in', ...range(300));
    await eventually(() => numbers('Audit')).toHaveLength(600);
    await restart();
    await send('uns/7', 7);
    await eventually(() => numbers('Audit')).toHaveLength(602);
    await quietSpell();
    expect(await numbers('Raw')).toEqual([...range(300), 7]);
  });

  it("keeps an action's message from its own rule", async () => {
    const { send, numbers } = await plant((broker) => ({
      rules: [{ name: 'any', table: 'Refined', when: 'everyEvent', actions: ['tell'] }],
      actions: { tell: { mqtt: { topic: 'uns/told', payload: { N: 5 }, ...broker } } },
    }));
    await send('uns/in', 1, 2);
    await eventually(async () => (await numbers('Audit')).sort()).toEqual([1, 2, 5, 5]);
    await quietSpell();
    expect(await numbers('Raw')).toEqual([1, 2]);
  });

  it('lets two forwards make no loop between them', async () => {
    const { send, numbers } = await plant((broker) => ({
      forward: ['Raw', 'Audit'].map((table) => ({ table, mqtt: { topic: `uns/${table}`, ...broker } })),
    }));
    await send('uns/in', 1);
    await eventually(() => numbers('Raw')).toEqual([1]);
    await quietSpell(500);
    expect([await numbers('Raw'), await numbers('Audit')]).toEqual([[1], [1]]);
  });
});
