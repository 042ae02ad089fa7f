import { decodePayload, encodePayload, type UMetric } from 'sparkplug-payload/lib/sparkplugbpayload.js';
import { rowsOf } from '../../src/columns/batch.js';
import { seededRandom } from '../../src/core/random.js';
import { loadFormat } from '../../src/formats/registry.js';
import { openEngine } from '../../src/runtime/open.js';
import { type Figure, nanosecondsEach, race, ratio } from '../measure.js';

const ROUND_METRICS = 256_000;
const NODES = 10;
const DEVICES_PER_NODE = 10;
const METRICS_PER_DEVICE = 50;
const TYPES = ['Double', 'Float', 'Int32', 'Boolean', 'Int64'] as const;
const TABLE = `.create table Metrics (Timestamp: datetime, Group: string, Node: string, Device: string, Message: string,
  Metric: string, Type: string, Value: dynamic, IsHistorical: bool, Properties: dynamic)`;

interface Shape {
  readonly work: string;
  readonly metrics: number;
  readonly usesAliases: boolean;
}

const SHAPES: readonly Shape[] = [
  { work: 'ten metrics by alias', metrics: 10, usesAliases: true },
  { work: 'ten metrics by name', metrics: 10, usesAliases: false },
  { work: 'one metric by alias', metrics: 1, usesAliases: true },
];

/** A whole session of each node: its births, and then its data. Every metric has its type, which Tahu's decoder needs. */
function sessions({ metrics, usesAliases }: Shape): { topic: string; payload: Buffer }[] {
  const random = seededRandom(1);
  const seqs = new Array<number>(NODES).fill(0);
  const topics = new Map<string, string>();
  let timestamp = Date.UTC(2026, 2, 1);
  const metricOf = (device: number, place: number, isNamed: boolean): UMetric => {
    const type = TYPES[place % TYPES.length];
    const number = Math.floor(random() * 100_000);
    const value = type === 'Boolean' ? number % 2 === 0 : type.startsWith('Int') ? number : number / 8;
    const alias = usesAliases ? device * METRICS_PER_DEVICE + place : undefined;
    return { name: isNamed ? `Line/Drive/Signal ${place}` : undefined, alias, type, value, timestamp };
  };
  const message = (kind: string, device: number, list: UMetric[]): { topic: string; payload: Buffer } => {
    const node = device % NODES;
    const topic = `spBv1.0/plant/${kind}/edge-${node}${kind === 'NBIRTH' ? '' : `/pump-${device}`}`;
    const payload = encodePayload({ timestamp: timestamp++, seq: seqs[node]++ % 256, metrics: list });
    // The MQTT reader gives the same string whenever a topic comes again.
    if (!topics.has(topic)) topics.set(topic, Buffer.from(topic).toString());
    return { topic: topics.get(topic) ?? topic, payload: Buffer.from(payload) };
  };
  const each = <T>(length: number, make: (index: number) => T): T[] =>
    Array.from({ length }, (_, index) => make(index));
  const devices = NODES * DEVICES_PER_NODE;
  return [
    ...each(NODES, (node) => message('NBIRTH', node, [{ name: 'bdSeq', type: 'Int64', value: 0 }])),
    ...each(devices, (device) =>
      message(
        'DBIRTH',
        device,
        each(METRICS_PER_DEVICE, (place) => metricOf(device, place, true)),
      ),
    ),
    ...each(ROUND_METRICS / metrics, (index) => {
      const [device, first] = [index % devices, Math.floor(random() * (METRICS_PER_DEVICE - metrics))];
      return message(
        'DDATA',
        device,
        each(metrics, (place) => metricOf(device, first + place, !usesAliases)),
      );
    }),
  ];
}

/** Edgehouse also resolves aliases, follows seq and stores the rows in a table. Tahu only decodes. */
export async function sparkplug(): Promise<Figure[]> {
  await loadFormat('sparkplug');
  const engine = await openEngine({});
  await engine.execute({ text: TABLE });
  const inlet = engine.inlet({ source: 'plant', table: 'Metrics', format: 'sparkplug' });
  const figures: Figure[] = [];
  for (const shape of SHAPES) {
    const messages = sessions(shape);
    const { tahu, ours } = await race({
      tahu: () => ({
        run: () => messages.reduce((count, { payload }) => count + (decodePayload(payload).metrics?.length ?? 0), 0),
        result() {
          const values = messages
            .flatMap(({ payload }) => decodePayload(payload).metrics ?? [])
            .map(({ value }) => Number(value));
          return [values.length, values.reduce((sum, value) => sum + value)];
        },
      }),
      ours: () => ({
        run() {
          for (const message of messages) engine.accept(inlet, message);
          return engine.durable();
        },
        async result() {
          const [{ rows, schema }] = await engine.query({ text: 'Metrics | summarize count(), sum(toreal(Value))' });
          return rowsOf(rows, schema)[0].map(Number);
        },
        close: () => engine.execute({ text: '.clear table Metrics data' }),
      }),
    });
    const [ourTime, theirTime] = [ours, tahu].map((times) => nanosecondsEach(times, messages.length));
    figures.push({
      work: `Sparkplug into a table, ${shape.work}, against sparkplug-payload's decoding`,
      ...ratio(tahu, ours),
      atLeast: 1,
      detail: `${ourTime} a message against ${theirTime}`,
    });
  }
  await engine.close();
  return figures;
}
