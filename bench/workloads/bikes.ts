import { seededRandom } from '../../src/core/random.js';
import { Edgehouse, type OpenOptions, type RuleDefinition } from '../../src/index.js';
import { RAW_TABLE } from './nested.js';

/** About 200 bytes as JSON. */
export interface BikeEvent {
  readonly BikepointID: string;
  readonly Street: string;
  readonly Neighbourhood: string;
  readonly Latitude: number;
  readonly Longitude: number;
  readonly No_Bikes: number;
  readonly No_Empty_Docks: number;
  readonly Timestamp: string;
}

export interface Station {
  readonly Station: number;
  readonly Region: string;
  readonly Capacity: number;
}

export const STATIONS = 800;
const NEIGHBOURHOODS = ['Old Town', 'Harbourside', 'University', 'Northfield', 'Westwood', 'Eastgate', 'Southbank'];
const STREETS = ['Granary Street', 'Lantern Square', 'Foundry Road', 'Orchard Lane', 'Tannery Corner'];

export function stations(count = STATIONS): Station[] {
  return Array.from({ length: count }, (_, index) => ({
    Station: index,
    Region: `Region ${index % 12}`,
    Capacity: 20 + (index % 5) * 5,
  }));
}

/** Each station's bikes walk at random between empty and full. Time moves on by a millisecond an event. */
export function bikeEvents(count: number, first = 0): BikeEvent[] {
  const random = seededRandom(7);
  const places = stations();
  const bikes = places.map(({ Capacity }) => Math.floor(Capacity * random()));
  return Array.from({ length: count }, (_, index) => {
    const station = Math.floor(random() * STATIONS);
    const { Capacity } = places[station];
    const step = Math.floor(random() * 3) - 1;
    bikes[station] = Math.max(0, Math.min(Capacity, bikes[station] + step));
    return {
      BikepointID: `BikePoints_${station}`,
      Street: `${STREETS[station % STREETS.length]} ${station}`,
      Neighbourhood: NEIGHBOURHOODS[station % NEIGHBOURHOODS.length],
      Latitude: (51_450_000 + station * 137) / 1e6,
      Longitude: -(100_000 + station * 211) / 1e6,
      No_Bikes: bikes[station],
      No_Empty_Docks: Capacity - bikes[station],
      Timestamp: new Date(Date.UTC(2025, 0) + first + index).toISOString(),
    };
  });
}

export function jsonMessages(events: readonly BikeEvent[]): Buffer[] {
  return events.map((event) => Buffer.from(JSON.stringify(event)));
}

/** Every other message has its keys reversed and spaced, a quarter lack two fields, and an eighth have escapes. */
export function untidyMessages(events: readonly BikeEvent[]): Buffer[] {
  return events.map((event, index) => {
    const street = index % 8 === 0 ? `"${event.Street}"\\é\n` : event.Street;
    const entries = Object.entries({
      ...event,
      Street: street,
      Trace: `trace-${(Date.parse(event.Timestamp) * 4099).toString(36)}`,
    });
    const kept = index % 4 === 1 ? entries.filter(([key]) => key !== 'Latitude' && key !== 'Neighbourhood') : entries;
    if (index % 2 === 0) return Buffer.from(JSON.stringify(Object.fromEntries(kept)));
    return Buffer.from(
      `{ ${kept
        .reverse()
        .map(([key, value]) => `"${key}": ${JSON.stringify(value)}`)
        .join(', ')} }`,
    );
  });
}

/** Picks a nested event apart, into the columns that the policy reads of a flat one. */
const UNNEST = `| project BikepointID = tostring(Payload.header.device), Street = tostring(Payload.station.street),
    No_Bikes = tolong(Payload.docks.bikes), No_Empty_Docks = tolong(Payload.docks.empty),
    Timestamp = todatetime(Payload.header.sent)`;

export function schemaScript({ hasTrace = false, isNested = false } = {}): string {
  const trace = hasTrace ? ', Trace: string' : '';
  const flatTable = `.create table Raw (BikepointID: string, Street: string, Neighbourhood: string, Latitude: real,
  Longitude: real, No_Bikes: long, No_Empty_Docks: long, Timestamp: datetime${trace})`;
  return `
${isNested ? RAW_TABLE : flatTable}
.create table Stations (Station: int, Region: string, Capacity: long)
.create table Silver (Station: int, Street: string, Region: string, Bikes: long, Docks: long, Fill: real,
  State: string, Timestamp: datetime${trace})
.create function Refine() {
  Raw ${isNested ? UNNEST : ''}
  | parse BikepointID with "BikePoints_" Station: int
  | join kind=inner (Stations) on Station
  | extend Fill = 100.0 * No_Bikes / Capacity, State = case(No_Bikes == 0, "empty", No_Empty_Docks == 0, "full", "ok")
  | project Station, Street, Region, Bikes = No_Bikes, Docks = No_Empty_Docks, Fill, State, Timestamp${hasTrace ? ', Trace' : ''}
}
.alter table Silver policy update @'[{"IsEnabled": true, "Source": "Raw", "Query": "Refine()", "IsTransactional": true}]'
.create materialized-view Latest on table Silver { Silver | summarize arg_max(Timestamp, *) by Station }`;
}

/** The same event as a device with sections in its payload sends it. */
export function nestedEvent(event: BikeEvent) {
  const { BikepointID, Street, Neighbourhood, Latitude, Longitude, No_Bikes, No_Empty_Docks, Timestamp } = event;
  return {
    header: { device: BikepointID, sent: Timestamp },
    station: { street: Street, neighbourhood: Neighbourhood, position: { lat: Latitude, lon: Longitude } },
    docks: { bikes: No_Bikes, empty: No_Empty_Docks },
  };
}

export const perStation = { table: 'Silver', splitColumn: 'Station', timeColumn: 'Timestamp' };

/** One for each primitive. Together they alert on about one event in 35. */
export const eightRules: RuleDefinition[] = [
  { name: 'refilled', ...perStation, property: 'Bikes', when: { increasesAbove: 30 } },
  { name: 'ran-out', ...perStation, property: 'Bikes', when: { decreasesBelow: 1 } },
  { name: 'crowded', ...perStation, property: 'Bikes', when: { isAbove: 38 }, suppressFor: '10m' },
  { name: 'no-docks', ...perStation, property: 'Docks', when: { isBelow: 1 }, suppressFor: '10m' },
  { name: 'became-full', ...perStation, property: 'State', when: { changesTo: 'full' } },
  { name: 'stays-empty', ...perStation, property: 'Fill', when: { isBelow: 5 }, andStays: '30s' },
  { name: 'silent', table: 'Silver', splitColumn: 'Station', when: { noPresenceOfData: '10m' } },
  {
    name: 'often-out',
    ...perStation,
    property: 'Bikes',
    when: { decreasesBelow: 1 },
    everyNthTime: { n: 5, within: '1h' },
  },
];

export interface CityOptions extends OpenOptions {
  readonly rules?: readonly RuleDefinition[];
  readonly hasTrace?: boolean;
  readonly referenceRows?: number;
}

export async function openCity({
  rules = eightRules,
  hasTrace,
  referenceRows,
  ...options
}: CityOptions = {}): Promise<Edgehouse> {
  const edgehouse = await Edgehouse.open(options);
  await edgehouse.execute(schemaScript({ hasTrace }));
  await edgehouse.ingest('Stations', stations(referenceRows));
  for (const rule of rules) edgehouse.addRule(rule);
  return edgehouse;
}

/** The rows of silver, and the bikes that the stations hold at the end. */
export interface Outcome {
  readonly rows: number;
  readonly bikes: number;
}

export async function outcomeOf(edgehouse: Edgehouse): Promise<Outcome> {
  const kql = 'print rows = toscalar(Silver | count), bikes = toscalar(Latest | summarize sum(Bikes))';
  return (await edgehouse.query(kql)).toObjects<Outcome>()[0];
}

/** The same, worked out with no engine. */
export function expectedOutcome(events: readonly BikeEvent[]): Outcome {
  const latest = new Map(events.map((event) => [event.BikepointID, event.No_Bikes]));
  return { rows: events.length, bikes: [...latest.values()].reduce((sum, bikes) => sum + bikes, 0) };
}

export function inBatches<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
