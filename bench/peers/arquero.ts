import { desc, from, op, table } from 'arquero';
import { places, type QueryEngine, type QueryName, type Readings } from '../workloads/readings.js';

type Table = ReturnType<typeof table>;

/** Arquero compiles expressions from their text, so they are given as text. */
export function arqueroQueries(data: Readings): QueryEngine<QueryName> {
  const readings = table({ ...data });
  const regions = from(places);
  const queries: Record<QueryName, () => Table> = {
    filter: () => readings.filter('d.District === "District 3" && d.Bikes < 5').count(),
    group: () => readings.groupby('Station').rollup({ average: op.mean('Battery'), count: op.count() }),
    arg_max: () =>
      readings
        .groupby('Station')
        .filter('d.Timestamp === op.max(d.Timestamp)')
        .ungroup()
        .select('Station', 'Timestamp', 'Bikes', 'Battery'),
    join: () =>
      readings
        .lookup(regions, 'Station', 'Region', 'Capacity')
        .groupby('Region')
        .rollup({ bikes: op.sum('Bikes'), capacity: op.max('Capacity') }),
    parse: () =>
      readings
        .filter('op.startswith(d.Station, "BikePoints_")')
        .rollup({ sum: 'op.sum(op.parse_int(op.substring(d.Station, 11), 10))' }),
    'time bins': () =>
      readings.groupby({ hour: 'd.Timestamp - d.Timestamp % 3600000' }).rollup({ average: op.mean('Battery') }),
    top: () => readings.select('Station', 'Battery').orderby(desc('Battery')).slice(0, 10),
    'a million keys': () =>
      readings
        .groupby('Rider')
        .rollup({ total: op.sum('Bikes') })
        .rollup({ riders: op.count(), most: op.max('total') }),
  };
  return { run: (query) => queries[query]().objects().map(Object.values) };
}
