import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually, mqttClient, scratchDirectory, startGateway } from '../support/network.js';
import { findProgram, makeCertificate, startMosquitto } from '../support/programs.js';

/** Runs one of Mosquitto's clients against a broker on loopback, and gives its output. */
function clientsOf(url: string, ...common: string[]) {
  const address = ['-h', '127.0.0.1', '-p', new URL(url).port, ...common];
  const run =
    (name: string) =>
    async (...args: string[]) => {
      const program = findProgram(name, 'mosquitto-clients');
      const { stdout, stderr } = await promisify(execFile)(program, [...address, ...args], { timeout: 20_000 });
      return stdout + stderr;
    };
  return { publish: run('mosquitto_pub'), subscribe: run('mosquitto_sub') };
}

describe.each(['mqttv31', 'mqttv311', 'mqttv5'])("Mosquitto's clients, speaking %s", (version) => {
  it('publish at each QoS, and fetch their queue and retained messages after a restart', async () => {
    const before = await startGateway();
    const session = ['-c', '-i', 'pager', '-q', '2', '-t', 'readings/#'];
    const first = clientsOf(before.mqttUrl, '-V', version);
    await first.subscribe(...session, '-E');
    for (const qos of ['0', '1', '2']) await first.publish('-q', qos, '-t', 'readings/a', '-m', `{"N":${qos}}`);
    await first.publish('-q', '1', '-r', '-t', 'state', '-m', 'on');
    expect(await before.numbers()).toEqual([0, 1, 2]);
    await before.close();
    const second = clientsOf((await startGateway({ after: before.journal })).mqttUrl, '-V', version);
    expect(await second.subscribe(...session, '-C', '2')).toBe('{"N":1}\n{"N":2}\n');
    expect(await second.subscribe('-t', '+', '-v', '-C', '1')).toBe('state on\n');
  });
});

it("Mosquitto's clients get properties and reasons, over TLS with a client certificate", async () => {
  const directory = scratchDirectory();
  const [server, device] = ['server', 'pump'].map((name) => makeCertificate(directory, name));
  const token = 'a-token-of-some-length';
  const { mqttUrl } = await startGateway({
    listen: { tls: { ...server, clients: { ca: device.cert, listeners: ['mqtt'] } } },
    tokens: [{ name: 'pumps', role: 'ingest', token, publish: ['state/{clientId}'], subscribe: ['state/+'] }],
  });
  const login = ['-V', '5', '-i', 'pump', '-u', 'x', '-P', token, '--cafile', server.cert];
  const { publish, subscribe } = clientsOf(mqttUrl, ...login, '--cert', device.cert, '--key', device.key);
  await publish('-q', '1', '-r', '-t', 'state/pump', '-m', 'on', '-D', 'publish', 'user-property', 'site', 'north');
  expect(await publish('-q', '1', '-r', '-t', 'state/valve', '-m', 'on')).toContain('Not authorized');
  expect(await subscribe('-t', 'state/+', '-C', '1', '-F', '%t %p %P')).toBe('state/pump on site:north\n');
  await expect(clientsOf(mqttUrl, ...login).subscribe('-t', 'state/+', '-C', '1')).rejects.toThrow();
});

it.each([
  ['its defaults', []],
  ['MQTT 5', ['bridge_protocol_version mqttv50']],
])('a Mosquitto bridge with %s brings rows, takes commands, and stays connected', async (_, more) => {
  const { mqttUrl, numbers, network, log, metrics } = await startGateway();
  const watcher = await mqttClient(mqttUrl);
  await watcher.subscribeAsync('$SYS/#');
  const bridge = ['connection edge', `address ${new URL(mqttUrl).host}`, 'topic # both 1', ...more];
  const plant = await startMosquitto({ settings: bridge });
  onTestFinished(plant.stop);
  await eventually(() => watcher.received).toEqual([
    expect.stringMatching(/^\$SYS\/broker\/connection\/.*edge\/state 1$/),
  ]);
  const device = await mqttClient(plant.url);
  await device.subscribeAsync('#', { qos: 1 });
  await device.publishAsync('readings/a', '{"N":1}', { qos: 1 });
  await eventually(numbers).toEqual([1]);
  await network.publish({ topic: 'cmnd/a', payload: 'OFF' });
  await eventually(() => device.received).toEqual(['readings/a {"N":1}', 'cmnd/a OFF']);
  expect([await numbers(), watcher.received.length, log()]).toEqual([[1], 1, '']);
  expect(await metrics()).toContain('edgehouse_mqtt_unmatched_total 0\n');
});
