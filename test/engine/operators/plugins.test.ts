import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rows, run } from '../../support/kql.js';

test('rows_near keeps the rows within reach of a match, each once', () => {
  const reach = fc.nat(4);
  const property = fc.property(
    fc.array(fc.constantFrom('true', 'false', 'false', 'bool(null)')),
    reach,
    reach,
    (flags, before, after) => {
      const table = `datatable(n:long, hit:bool)[${flags.map((flag, n) => `${n}, ${flag}`).join(', ')}]`;
      const near = [...flags.keys()].filter((n) =>
        flags.slice(Math.max(0, n - after), n + before + 1).includes('true'),
      );
      expect(rows(`${table} | evaluate rows_near(hit, ${before}, ${after}) | project n`).flat()).toEqual(near);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 60 });
});

describe('address lookups', () => {
  const NETWORKS = `let Networks = datatable(Range:string, Site:string, Zone:string)[
    '10.0.0.0/8', 'a', 'plant', '10.1.2.99/24', 'b', 'line', '192.168.0.7', 'a', 'printer', 'junk', 'a', 'none'];
    datatable(Ip:string, Site:string)['10.1.2.3', 'b', '10.9.9.9', 'b', '192.168.0.7', 'a', '', 'a']`;

  test('give a row for each network that holds the address', () => {
    expect(run(`${NETWORKS} | evaluate ipv4_lookup(Networks, Ip, Range) | project-away Range`)).toEqual({
      columns: ['Ip:string', 'Site:string', 'Site1:string', 'Zone:string'],
      rows: [
        ['10.1.2.3', 'b', 'a', 'plant'],
        ['10.1.2.3', 'b', 'b', 'line'],
        ['10.9.9.9', 'b', 'a', 'plant'],
        ['192.168.0.7', 'a', 'a', 'printer'],
      ],
    });
  });

  test('match further keys, and keep a row without a match once', () => {
    expect(rows(`${NETWORKS} | evaluate ipv4_lookup(Networks, Ip, Range, Site, return_unmatched = true)`)).toEqual([
      ['10.1.2.3', 'b', '10.1.2.99/24', 'line'],
      ['10.9.9.9', 'b', '', ''],
      ['192.168.0.7', 'a', '192.168.0.7', 'printer'],
      ['', 'a', '', ''],
    ]);
  });

  test('read IPv6, and IPv4 within it', () => {
    const query = `let Networks = datatable(Range:string)['fd00:1::/32', '10.0.0.0/8'];
      datatable(Ip:string)['FD00:1:2::9', 'fd00:2::1', '::ffff:10.0.0.1'] | evaluate ipv6_lookup(Networks, Ip, Range)`;
    expect(rows(query)).toEqual([
      ['fd00:1::/32', 'FD00:1:2::9'],
      ['10.0.0.0/8', '::ffff:10.0.0.1'],
    ]);
  });
});

describe('reports over a timeline', () => {
  const VISITS = `datatable(Tag:string, Minute:long, Gate:string)
    ['a', 1, 'in', 'a', 4, 'in', 'b', 5, 'out', 'a', 11, 'in', 'a', 16, 'in', 'b', 22, 'in', 'a', 45, 'in']`;
  const report = (call: string) => run(`${VISITS} | evaluate ${call}`);

  test('rolling_percentile covers the window that ends at each bin with rows', () => {
    const query = `datatable(At:datetime, Bar:real, Pump:string)[datetime(2025-01-01 00:10), 9, 'x', datetime(2025-01-01 01:10), 1, 'x',
      datetime(2025-01-01 01:20), 7, 'y', datetime(2025-01-01 02:10), 2, 'x', datetime(null), 99, 'x'] | evaluate rolling_percentile(Bar, 100, At, 1h, 2, Pump)`;
    expect(run(`${query} | sort by Pump asc, At asc`)).toEqual({
      columns: ['At:datetime', 'Pump:string', 'rolling_2_percentile_Bar_100:real'],
      rows: [
        ['2025-01-01T00:00:00Z', 'x', 9],
        ['2025-01-01T01:00:00Z', 'x', 9],
        ['2025-01-01T02:00:00Z', 'x', 2],
        ['2025-01-01T01:00:00Z', 'y', 7],
      ],
    });
  });

  test('session_count starts a session after a gap of the whole window', () => {
    expect(report('session_count(Tag, Minute, 2, 30, 10, 7)')).toEqual({
      columns: ['Minute:long', 'count_sessions:long'],
      rows: [
        [0, 2],
        [10, 1],
        [20, 1],
      ],
    });
  });

  test('session_count gives 0 for a bin in which sessions only go on', () => {
    expect(report('session_count(Tag, Minute, 0, 30, 10, 20)').rows).toEqual([
      [0, 2],
      [10, 0],
      [20, 0],
    ]);
  });

  test('sliding_window_counts counts a row in each window that holds it, up to the end', () => {
    expect(report('sliding_window_counts(Tag, Minute, 1, 45, 25, 10)')).toEqual({
      columns: ['Minute:long', 'Count:long', 'Dcount:long'],
      rows: [
        [1, 3, 2],
        [11, 5, 2],
        [21, 3, 2],
        [31, 1, 1],
        [41, 1, 1],
      ],
    });
  });

  test('activity_counts_metrics compares each bin with all before it, by dimension', () => {
    expect(report('activity_counts_metrics(Tag, Minute, 0, 30, 10, Gate)').rows).toEqual([
      [0, 'in', 2, 1, 1, 1],
      [10, 'in', 2, 1, 0, 1],
      [20, 'in', 1, 1, 1, 2],
      [0, 'out', 1, 1, 1, 1],
    ]);
  });

  test('active_users_count counts those seen in enough periods', () => {
    expect(report('active_users_count(Tag, Minute, 0, 50, 20, 5, 3, 10)').rows).toEqual([[10, 1]]);
  });

  test.each([
    ['session_count(Tag, Minute)', 'Write session_count(Id, Timeline,'],
    ['session_count(Tag, Gate, 1, 2, 3, 4)', 'A timeline must be'],
    ['session_count(Tag, Minute, 1, 2, 1h, 4)', 'needs a number here'],
    ['session_count(Tag, Minute, 1, 2, 0, 4)', 'above zero'],
    ['activity_counts_metrics(Tag, Minute, 1, 2, "week")', 'not supported'],
    ['rolling_percentile(Minute, 50, Minute, 1, 99999999999)', 'over the limit'],
    ['rolling_percentile(Minute, 500, Minute, 1, 2)', 'evaluate rolling_percentile(Minute, 500'],
  ])('%s is refused', (call, reason) => {
    expect(() => report(call)).toThrow(reason);
  });
});
