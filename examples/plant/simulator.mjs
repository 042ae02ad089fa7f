// A Sparkplug B edge node with two made-up presses. It sends their last hour at once, as a node does after an outage,
// and then goes on live. Usage: node simulator.mjs [BROKER_URL]
import { connect } from 'mqtt';
import { encodePayload } from 'sparkplug-payload/lib/sparkplugbpayload.js';

const MINUTE = 60_000;
const TYPES = { State: 'String', Parts: 'Int64', Rejects: 'Int64', Celsius: 'Double' };

/** Each stop is its cause, its first minute of the hour and the minute after its last. */
const presses = [
  {
    name: 'press-1',
    perMinute: 27,
    rejectEvery: 1,
    warming: 1,
    stops: [
      ['Jammed', 10, 14],
      ['Jammed', 30, 32],
      ['Starved', 40, 43],
    ],
  },
  { name: 'press-2', perMinute: 19, rejectEvery: 4, warming: 0, stops: [['Changeover', 20, 32]] },
].map((press) => ({ ...press, isFanOn: false, values: { State: 'Running', Parts: 5000, Rejects: 70, Celsius: 88 } }));

const start = Date.now() - 60 * MINUTE;
let minute = 0;
let seq = 0;

const bdSeq = { name: 'bdSeq', type: 'UInt64', value: 0 };
const client = connect(process.argv[2] ?? 'mqtt://127.0.0.1:1883', {
  will: { topic: 'spBv1.0/plant/NDEATH/line-1', payload: encode({ metrics: [bdSeq] }), qos: 1 },
});

function encode(payload) {
  return Buffer.from(encodePayload(payload));
}

function publish(message, path, timestamp, metrics) {
  client.publish(`spBv1.0/plant/${message}/${path}`, encode({ timestamp, metrics, seq: seq++ % 256 }));
}

function metricOf(press, name) {
  const alias = 10 * presses.indexOf(press) + Object.keys(TYPES).indexOf(name) + 1;
  return { alias, type: TYPES[name], value: press.values[name] };
}

function announce(time) {
  seq = 0;
  publish('NBIRTH', 'line-1', time, [bdSeq, { name: 'Node Control/Rebirth', type: 'Boolean', value: false }]);
  for (const press of presses) {
    const metrics = Object.keys(TYPES).map((name) => ({ name, ...metricOf(press, name) }));
    publish('DBIRTH', `line-1/${press.name}`, time, metrics);
  }
}

/** Only what has changed is sent, and by its alias alone. */
function report(press, time, values) {
  const changed = Object.keys(values).filter((name) => values[name] !== press.values[name]);
  Object.assign(press.values, values);
  const metrics = changed.map((name) => ({ ...metricOf(press, name), isHistorical: time < Date.now() - MINUTE }));
  if (metrics.length > 0) publish('DDATA', `line-1/${press.name}`, time, metrics);
}

function endMinute() {
  minute++;
  for (const press of presses) {
    const { State, Parts, Rejects } = press.values;
    const [next = 'Running'] = press.stops.find(([, from, to]) => minute % 60 >= from && minute % 60 < to) ?? [];
    const made = { Parts: Parts + press.perMinute, Rejects: Rejects + (minute % press.rejectEvery === 0 ? 1 : 0) };
    report(press, start + minute * MINUTE, { ...(State === 'Running' && made), State: next });
  }
}

function tick() {
  if (!client.connected) return;
  while (start + (minute + 1) * MINUTE <= Date.now()) endMinute();
  for (const press of presses)
    report(press, Date.now(), { Celsius: press.values.Celsius + (press.isFanOn ? -3 : press.warming) });
}

client.on('error', (error) => console.error(`No broker: ${error.message}`));
client.on('connect', () => {
  client.subscribe(['spBv1.0/plant/NCMD/line-1', 'cmnd/+/FAN'], { qos: 1 });
  announce(start + minute * MINUTE);
  tick();
});
client.on('message', (topic, payload) => {
  if (topic.includes('/NCMD/')) return announce(Date.now());
  const press = presses.find(({ name }) => topic === `cmnd/${name}/FAN`);
  if (press) press.isFanOn = String(payload) === 'ON';
  console.log(`${topic} ${payload}`);
});
setInterval(tick, 1000);
