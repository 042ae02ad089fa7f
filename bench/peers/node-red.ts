import { once } from 'node:events';
import { resolve } from 'node:path';
import { connectAsync } from 'mqtt';
import { freePort } from '../../test/support/programs.js';
import { inTime, Program, scratchFolder } from '../sockets/program.js';
import type { Target } from '../sockets/targets.js';
import { ALERT_TOPIC, EVENT_TOPICS } from '../workloads/bike-project.js';
import { type Outcome, stations } from '../workloads/bikes.js';
import { plainRules } from './plain-rules.js';

const READY_TOPIC = 'node-red/ready';

const UNNESTED = `{ BikepointID: msg.payload.header.device, Street: msg.payload.station.street,
  No_Bikes: msg.payload.docks.bikes, No_Empty_Docks: msg.payload.docks.empty, Timestamp: msg.payload.header.sent }`;

const sendAlerts = (call: string): string =>
  `const alerts = global.get('rules').${call}; return alerts.length ? [alerts.map((payload) => ({ payload }))] : null;`;

/** Each wire costs a turn of the event loop, so an event passes through one function node and no more. */
function flowsFor(brokerUrl: string, isNested: boolean): object[] {
  const { hostname, port } = new URL(brokerUrl);
  const wired = (id: string, type: string, next: string | undefined, settings: object): object => ({
    id,
    type,
    z: 'flow',
    // A node with no place is taken for a configuration node.
    x: 0,
    y: 0,
    wires: next ? [[next]] : [],
    ...settings,
  });
  const birth = { birthTopic: READY_TOPIC, birthPayload: 'ready', birthQos: '0', birthRetain: 'true' };
  return [
    { id: 'flow', type: 'tab' },
    { id: 'broker', type: 'mqtt-broker', broker: hostname, port, protocolVersion: '4', cleansession: true, ...birth },
    wired('events', 'mqtt in', 'take', { broker: 'broker', topic: EVENT_TOPICS, qos: '0', datatype: 'json' }),
    wired('take', 'function', 'alerts', {
      func: sendAlerts(`take(${isNested ? UNNESTED : 'msg.payload'})`),
      outputs: 1,
    }),
    wired('clock', 'inject', 'sweep', { repeat: '1', props: [] }),
    wired('sweep', 'function', 'alerts', { func: sendAlerts('sweep()'), outputs: 1 }),
    wired('alerts', 'mqtt out', undefined, { broker: 'broker', topic: ALERT_TOPIC, qos: '0' }),
    wired('request', 'http in', 'outcome', { url: '/outcome', method: 'get' }),
    wired('outcome', 'function', 'reply', {
      func: "msg.payload = global.get('rules').outcome(); return msg;",
      outputs: 1,
    }),
    wired('reply', 'http response', undefined, {}),
  ];
}

/** With no editor, no telemetry and no way to install anything. The rules run outside the function nodes' sandbox. */
function settingsFor(port: number): string {
  const settings = {
    uiHost: '127.0.0.1',
    uiPort: port,
    flowFile: 'flows.json',
    httpAdminRoot: false,
    disableEditor: true,
    credentialSecret: false,
    telemetry: { enabled: false, updateNotification: false },
    diagnostics: { enabled: false },
    externalModules: { autoInstall: false, palette: { allowInstall: false }, modules: { allowInstall: false } },
    logging: { console: { level: 'warn' } },
  };
  const rules = `(${plainRules})(${JSON.stringify(stations())})`;
  return `module.exports = { ...${JSON.stringify(settings)}, functionGlobalContext: { rules: ${rules} } };`;
}

export async function nodeRed(brokerUrl: string, isNested = false): Promise<Target> {
  const port = await freePort();
  const folder = scratchFolder({
    'flows.json': JSON.stringify(flowsFor(brokerUrl, isNested)),
    'settings.js': settingsFor(port),
  });
  const client = await connectAsync(brokerUrl);
  await client.subscribeAsync(READY_TOPIC);
  const program = new Program([
    resolve('bench/node_modules/node-red/red.js'),
    ...['--userDir', folder, '--settings', resolve(folder, 'settings.js'), '--no-telemetry'],
  ]);
  // It sends its birth message after its subscriptions.
  await inTime('Node-RED to start', once(client as unknown as NodeJS.EventEmitter, 'message'));
  await client.endAsync();
  const outcome = async (): Promise<Outcome> =>
    (await fetch(`http://127.0.0.1:${port}/outcome`)).json() as Promise<Outcome>;
  return { program, brokerUrl, isNested, outcome };
}
