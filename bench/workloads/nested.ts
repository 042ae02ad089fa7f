import { type Random, seededRandom } from '../../src/core/random.js';
import { Edgehouse } from '../../src/index.js';

/** The usual Fabric script: each message goes whole into a dynamic column, and a policy picks it apart. */
export interface NestedWorkload<Message = never> {
  /** The columns of the typed table. `Value` is a real. */
  readonly columns: string;
  /** From `Raw (Payload: dynamic)`. */
  readonly policy: string;
  message(index: number, random: Random): Message;
  /** The `Value` of each row that a message gives, worked out with no engine. */
  values(message: Message): number[];
}

const DEVICES = 1000;

function between(random: Random, low: number, high: number, decimals = 0): number {
  return Number((low + random() * (high - low)).toFixed(decimals));
}

function guid(random: Random): string {
  return 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => Math.floor(random() * 16).toString(16));
}

function timeOf(index: number): string {
  return new Date(Date.UTC(2025, 0) + index * 7).toISOString();
}

function workload<Message>(definition: NestedWorkload<Message>): NestedWorkload<Message> {
  return definition;
}

/** About 200 bytes, and six casts of nested paths. */
export const telemetry = workload({
  columns: 'Id: string, Device: string, Time: datetime, Value: real, Humidity: real, Battery: long',
  policy: `Raw | project Id = tostring(Payload.meta.id), Device = tostring(Payload.device.name),
    Time = todatetime(Payload.meta.time), Value = todouble(Payload.data.temp), Humidity = todouble(Payload.data.humidity),
    Battery = tolong(Payload.data.power.battery)`,
  message: (index, random) => ({
    meta: { id: guid(random), time: timeOf(index) },
    device: { name: `sensor-${between(random, 0, DEVICES)}`, site: `hall-${index % 7}` },
    data: {
      temp: between(random, -5, 40, 2),
      humidity: between(random, 20, 90, 1),
      power: { battery: between(random, 0, 100) },
    },
  }),
  values: ({ data }) => [data.temp],
});

const TAGS = ['Temp', 'Pressure', 'Flow', 'Level', 'Speed', 'Torque', 'Current', 'Voltage', 'Power', 'Vibration'];

/** Ten tags as keys, which give ten rows. */
export const opcUa = workload({
  columns: 'Id: string, Writer: string, Tag: string, Time: datetime, Value: real',
  policy: `Raw
    | mv-expand Tag = bag_keys(Payload.Payload) to typeof(string)
    | extend Sample = Payload.Payload[Tag]
    | project Id = tostring(Payload.MessageId), Writer = tostring(Payload.DataSetWriterId), Tag,
      Time = todatetime(Sample.SourceTimestamp), Value = todouble(Sample.Value)`,
  message: (index, random) => ({
    MessageId: guid(random),
    DataSetWriterId: `line-${between(random, 0, 40)}`,
    SequenceNumber: index,
    Payload: Object.fromEntries(
      TAGS.map((tag, place) => [
        `ns=2;s=Oven.${tag}`,
        { Value: between(random, 0, 400, 2), SourceTimestamp: timeOf(index + place) },
      ]),
    ),
  }),
  values: ({ Payload }) => Object.values(Payload).map(({ Value }) => Value),
});

/** An uplink that three gateways heard, of which the policy keeps the best. */
export const loRaWan = workload({
  columns: 'Id: string, Device: string, Time: datetime, Moisture: real, Gateway: string, Value: real, Snr: real',
  policy: `Raw
    | mv-apply Rx = Payload.uplink_message.rx_metadata on (top 1 by todouble(Rx.rssi))
    | project Id = tostring(Payload.correlation_ids[0]), Device = tostring(Payload.end_device_ids.device_id),
      Time = todatetime(Payload.received_at), Moisture = todouble(Payload.uplink_message.decoded_payload.moisture),
      Gateway = tostring(Rx.gateway_ids.gateway_id), Value = todouble(Rx.rssi), Snr = todouble(Rx.snr)`,
  message(index, random) {
    const device = between(random, 0, DEVICES);
    return {
      end_device_ids: {
        device_id: `soil-${device}`,
        application_ids: { application_id: 'farm' },
        dev_eui: device.toString(16).padStart(16, '0'),
      },
      correlation_ids: [`as:up:${guid(random)}`],
      received_at: timeOf(index),
      uplink_message: {
        f_port: 2,
        f_cnt: index,
        frm_payload: Buffer.from(Int32Array.of(index).buffer).toString('base64'),
        decoded_payload: { temperature: between(random, 0, 30, 1), moisture: between(random, 5, 60) },
        rx_metadata: [0, 1, 2].map((place) => ({
          gateway_ids: { gateway_id: `gw-${(device + place) % 20}` },
          rssi: between(random, -120, -60),
          snr: between(random, -10, 10, 1),
        })),
        settings: { data_rate: { lora: { bandwidth: 125_000, spreading_factor: 7 + (device % 6) } } },
      },
    };
  },
  values: ({ uplink_message }) => [Math.max(...uplink_message.rx_metadata.map(({ rssi }) => rssi))],
});

/** No two neighbours have the same shape: fields come and go, keys are shuffled, and the sensors' names are keys. */
export const shifting = workload({
  columns: 'Id: string, Device: string, Time: datetime, Signal: long, Sensor: string, Value: real',
  policy: `Raw
    | mv-expand Reading = Payload.readings
    | extend Sensor = tostring(bag_keys(Reading)[0])
    | project Id = tostring(Payload.id), Device = tostring(coalesce(Payload.device.name, Payload.src)),
      Time = todatetime(Payload.time), Signal = tolong(Payload.radio.rssi), Sensor, Value = todouble(Reading[Sensor].v)`,
  message(index, random) {
    const name = `unit-${between(random, 0, DEVICES)}`;
    const readings = Object.fromEntries(
      Array.from({ length: between(random, 1, 4) }, () => [
        `channel:${between(random, 0, 200)}`,
        { v: between(random, 0, 100, 2), ...(random() < 0.3 && { unit: '°C' }) },
      ]),
    );
    const fields = Object.entries({
      id: guid(random),
      time: timeOf(index),
      ...(random() < 0.5 ? { device: { name, firmware: '2.4.1' } } : { src: name }),
      ...(random() < 0.6 && { radio: { rssi: between(random, -100, -40) } }),
      ...(random() < 0.2 && { notes: ['reset "soft"', null] }),
    });
    return { ...Object.fromEntries(index % 2 === 0 ? fields : fields.reverse()), readings };
  },
  values: ({ readings }) => Object.values(readings).map(({ v }) => v),
});

export function nestedMessages<Message>({ message }: NestedWorkload<Message>, count: number, first: number): Buffer[] {
  const random = seededRandom(first + 1);
  return Array.from({ length: count }, (_, index) => Buffer.from(JSON.stringify(message(first + index, random))));
}

export const WHOLE_MESSAGE = { mapping: 'Whole' };

export const RAW_TABLE = `.create table Raw (Payload: dynamic)
.create table Raw ingestion json mapping 'Whole' '[{"Column": "Payload", "Properties": {"Path": "$"}}]'`;

export async function openNested<Message>(
  { columns, policy }: NestedWorkload<Message>,
  options?: { dataDir?: string },
): Promise<Edgehouse> {
  const edgehouse = await Edgehouse.open(options);
  await edgehouse.execute(`${RAW_TABLE}
.create table Typed (${columns})
.create function Refine() { ${policy} }
.alter table Typed policy update @'[{"IsEnabled": true, "Source": "Raw", "Query": "Refine()", "IsTransactional": true}]'`);
  return edgehouse;
}
