import { seededRandom } from '../../src/core/random.js';

/**
 * A city's bike scheme as its public feed gives it: every 25 minutes, one short report from each station, all with the
 * same time. Stations fill, empty and fall silent, so that about one report in 13 raises an alert.
 */

const STATIONS = 260;
const FIRST_STATION = 400;
const SECONDS_BETWEEN_REPORTS = 1500;

function capacityOf(station: number): number {
  return station === 100 ? 48 : 12 + (station % 7) * 5;
}

const SCHEMA = `
.create table Reports (station_id: int, is_installed: bool, is_renting: bool, is_returning: bool, last_reported: long,
  num_bikes_available: long, num_docks_available: long)
.create table Places (station_id: int, name: string, lat: real, lon: real, capacity: long)
.create table Levels (Station: int, Name: string, Time: datetime, Bikes: long, Docks: long, Level: string)
.create function Named() {
  Reports
  | where is_installed
  | join kind=inner (Places) on station_id
  | project Station = station_id, Name = name, Time = unixtime_seconds_todatetime(last_reported),
      Bikes = num_bikes_available, Docks = num_docks_available,
      Level = case(num_bikes_available == 0, "empty", num_docks_available == 0, "full", "some")
}
.alter table Levels policy update @'[{"IsEnabled": true, "Source": "Reports", "Query": "Named()", "IsTransactional": true}]'
.create materialized-view Newest on table Levels { Levels | summarize arg_max(Time, *) by Station }
.create materialized-view Days on table Levels {
  Levels | summarize Rows = count(), EmptyRows = countif(Bikes == 0), MeanBikes = avg(Bikes) by Station, Day = bin(Time, 1d)
}`;

const perStation = { table: 'Levels', splitColumn: 'Station', timeColumn: 'Time' };

const RULES = [
  { name: 'stocked', ...perStation, property: 'Bikes', when: { increasesAbove: 10 } },
  { name: 'emptied', ...perStation, property: 'Bikes', when: { decreasesBelow: 1 }, message: 'No bike at {Name}' },
  { name: 'packed', ...perStation, property: 'Bikes', when: { isAbove: 45 } },
  { name: 'no-room', ...perStation, property: 'Docks', when: { isBelow: 1 }, suppressFor: '6h' },
  { name: 'filled', ...perStation, property: 'Level', when: { changesTo: 'full' } },
  { name: 'long-empty', ...perStation, property: 'Bikes', when: { isBelow: 1 }, andStays: '3h' },
  { name: 'quiet', table: 'Levels', splitColumn: 'Station', when: { noPresenceOfData: '2h' } },
  {
    name: 'often-emptied',
    ...perStation,
    property: 'Bikes',
    when: { decreasesBelow: 1 },
    everyNthTime: { n: 3, within: '12h' },
  },
];

export const REPORT_TIME = 'unixtime_seconds_todatetime(last_reported)';

export function reportsProject(): Record<string, string> {
  const places = Array.from({ length: STATIONS }, (_, station) =>
    [FIRST_STATION + station, `Kiosk ${station}`, 48 + station / 1000, 9 + station / 1000, capacityOf(station)].join(),
  );
  const references = [{ table: 'Places', file: 'places.csv' }];
  return {
    'schema.kql': SCHEMA,
    'places.csv': ['station_id,name,lat,lon,capacity', ...places, ''].join('\n'),
    'edgehouse.yaml': JSON.stringify({ database: ['schema.kql'], references, rules: RULES }),
  };
}

/** So many JSON lines, in a text for each moment. */
export function* reportLines(count: number): Generator<string> {
  const random = seededRandom(11);
  const bikes = Array.from({ length: STATIONS }, (_, station) => Math.floor((random() * capacityOf(station)) / 2));
  let time = Date.UTC(2025, 3) / 1000;
  for (let written = 0; written < count; written += STATIONS) {
    // The feed is out for some hours about once a day and a half.
    time += SECONDS_BETWEEN_REPORTS * (random() < 1 / 70 ? 8 : 1);
    const lines = bikes.slice(0, count - written).map((before, station) => {
      const capacity = capacityOf(station);
      // Most stations lose bikes over time, and some gain them.
      const step = random() < 0.36 ? Math.round((random() - (station % 6 === 0 ? 0.46 : 0.535)) * 7) : 0;
      bikes[station] = Math.max(0, Math.min(capacity, before + step));
      return JSON.stringify({
        station_id: FIRST_STATION + station,
        is_installed: true,
        is_renting: random() < 0.99,
        is_returning: true,
        last_reported: time,
        num_bikes_available: bikes[station],
        num_docks_available: capacity - bikes[station],
      });
    });
    yield `${lines.join('\n')}\n`;
  }
}
