// A plant's year, as a function of time alone. Each day one device overheats for a minute, and another is cut off for
// an hour and a half, after which it sends its backlog.

export const DEVICES = 100;
export const MINUTES_PER_DAY = 1440;
export const RAW_DAYS = 7;

const START = Date.UTC(2025, 0);
const OUTAGE = { first: 300, end: 390 };
const HOT_MINUTE = 700;

export const SCHEMA = `
.create table Raw (Payload: dynamic)

.create table Raw ingestion json mapping 'Whole' '[{"Column": "Payload", "Properties": {"Path": "$"}}]'

.create table Readings (Number: long, Device: string, Timestamp: datetime, Celsius: real)

.create function Refine() {
    Raw
    | project Number = tolong(Payload.meta.number), Device = tostring(Payload.device.name),
        Timestamp = todatetime(Payload.meta.time), Celsius = todouble(Payload.data.temp)
}

.alter table Readings policy update @'[{"IsEnabled": true, "IsTransactional": true, "Source": "Raw", "Query": "Refine()"}]'

.alter-merge table Raw policy retention softdelete = ${RAW_DAYS}d

.alter-merge table Readings policy retention softdelete = ${RAW_DAYS}d

.create materialized-view Minutes on table Readings {
    Readings | summarize Samples = count(), Total = sum(Celsius), P95 = percentile(Celsius, 95) by Device, Start = bin(Timestamp, 1m)
}

.create materialized-view Hours on table Readings {
    Readings | summarize Samples = count(), Total = sum(Celsius), P95 = percentile(Celsius, 95) by Device, Start = bin(Timestamp, 1h)
}`;

/** Each raises one alert a day. */
export const RULES = [
  { name: 'too-hot', table: 'Readings', splitColumn: 'Device', property: 'Celsius', when: { increasesAbove: 80 } },
  { name: 'silent', table: 'Readings', splitColumn: 'Device', when: { noPresenceOfData: '30m' } },
  { name: 'hot-minute', table: 'Minutes', splitColumn: 'Device', property: 'P95', when: { isAbove: 80 } },
];

export function timeOf(minute: number): string {
  return new Date(START + minute * 60_000).toISOString();
}

/** Readings are numbered by minute, and then by device. */
export function numberOf(device: string, time: string): number {
  return ((Date.parse(time) - START) / 60_000) * DEVICES + Number(device.slice('sensor-'.length));
}

/** In quarters of a degree, so that a sum is exact in any order. */
export function celsiusOf(number: number): number {
  const minute = Math.floor(number / DEVICES);
  const day = Math.floor(minute / MINUTES_PER_DAY);
  const isHot = minute % MINUTES_PER_DAY === HOT_MINUTE && number % DEVICES === day % DEVICES;
  return isHot ? 95 : 10 + (scrambled(scrambled(number)) % 120) / 4;
}

function scrambled(number: number): number {
  const product = Math.imul(number, 0x9e3779b1);
  return (product ^ (product >>> 15)) >>> 0;
}

/** The numbers of the readings that arrive in a minute. */
export function arrivalsIn(minute: number): number[] {
  const ofDay = minute % MINUTES_PER_DAY;
  const cutOff = (7 * Math.floor(minute / MINUTES_PER_DAY)) % DEVICES;
  const current = Array.from({ length: DEVICES }, (_, device) => minute * DEVICES + device);
  if (ofDay < OUTAGE.first || ofDay > OUTAGE.end) return current;
  if (ofDay < OUTAGE.end) return current.toSpliced(cutOff, 1);
  const length = OUTAGE.end - OUTAGE.first;
  return [...Array.from({ length }, (_, at) => current[cutOff] - (length - at) * DEVICES), ...current];
}

const SENDERS = Array.from({ length: DEVICES }, (_, device) => ({
  topic: `plant/sensor-${device}`,
  about: JSON.stringify({ name: `sensor-${device}`, site: `hall-${device % 7}`, firmware: [2, 4, device % 3] }),
}));

/** Put together as text, since a year has 52 million. */
export function messagesOf(numbers: readonly number[]): { topic: string; payload: string }[] {
  const times = new Map<number, string>();
  return numbers.map((number) => {
    const minute = Math.floor(number / DEVICES);
    if (!times.has(minute)) times.set(minute, timeOf(minute));
    const { topic, about } = SENDERS[number % DEVICES];
    const meta = `{"number":${number},"time":"${times.get(minute)}"}`;
    const data = `{"temp":${celsiusOf(number)},"humidity":${20 + (number % 701) / 10},"power":{"battery":${number % 101}}}`;
    return { topic, payload: `{"meta":${meta},"device":${about},"data":${data}}` };
  });
}
