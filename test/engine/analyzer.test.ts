import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { textOf } from '../../src/engine/database/definition-text.js';
import { families, functions } from '../../src/engine/functions/registry.js';
import { unsupportedFunctions } from '../../src/engine/functions/unsupported.js';
import { isCommand } from '../../src/parser/is-command.js';
import { Site } from '../database/support.js';
import { analyzerFor, kustoFunctions, kustoPlugins } from '../support/analyzer.js';
import { run } from '../support/kql.js';
import { ROOT } from '../support/shipped.js';

const RECORDED_LONG = 'a recorded answer has a long, where the analyzer says int';
const RECORDED_NAME = 'a recorded answer is named after both arguments, and the analyzer names the first';

/** The functions for which we part from the analyzer, and why. */
const CONTRADICTED: Record<string, string> = {
  datetime_part: RECORDED_LONG,
  hourofday: RECORDED_LONG,
  getyear: RECORDED_LONG,
  monthofyear: RECORDED_LONG,
  week_of_year: `no answer is recorded, but for hourofday ${RECORDED_LONG}`,
  dayofyear: `no answer is recorded, but for hourofday ${RECORDED_LONG}`,
  dayofmonth: `no answer is recorded, but for hourofday ${RECORDED_LONG}`,
  jaccard_index: 'a recorded answer has a real, where the analyzer says dynamic',
  covariance: RECORDED_NAME,
  covarianceif: RECORDED_NAME,
  covariancepif: RECORDED_NAME,
  covariancep: `no answer is recorded, but for covariance ${RECORDED_NAME}`,
  series_decompose_forecast:
    'no answer is recorded for an unnamed call. The reference has one array, and the analyzer four',
};

const analyze = analyzerFor(new Site().database);
const isQuery = (kql: string) => /^(datatable|range \w+ from|print |let |set )/.test(kql);
const overOneRow = (expressions: string[]) => `print 0 | project ${expressions.join(',\n')}`;

describe("the functions' examples have the analyzer's columns", () => {
  const isKnown = ({ name }) => kustoFunctions.includes(name) && !(name in CONTRADICTED);

  test.each(Object.entries(families))('%s', (_, records) => {
    const examples = records.filter(isKnown).flatMap((record) => record.examples.map(([kql]) => kql));
    // The analyzer is slow to start a query, so the expressions share one.
    const expressions = examples.filter((kql) => !isQuery(kql));
    for (const query of [...examples.filter(isQuery), ...(expressions.length > 0 ? [overOneRow(expressions)] : [])]) {
      expect(run(query).columns, query).toEqual(analyze(query).columns);
    }
  });

  test.each(Object.entries(CONTRADICTED))('but not %s: %s', (name) => {
    const [[kql]] = functions.get(name).examples;
    const query = isQuery(kql) ? kql : overOneRow([kql]);
    expect(run(query).columns).not.toEqual(analyze(query).columns);
  });
});

test.each([
  'T | summarize arg_max(at, *), avg(n), percentiles(r, 5, 99.5) by bin(at, 1h), tostring(d.kind)',
  'T | join kind=leftouter T on s | lookup (T | project s, k = n) on s',
  'T | make-series avg(r), count() on at step 1h by s',
  'T | mv-expand with_itemindex=i item = d to typeof(long) | parse s with "a" x:real "," y',
  'T | project-by-names "s", "a*"',
  'let U = T | project s, k = n; find in (T, U) where n > 1 or k > 1',
  'find withsource=origin in (T) where s == "a" project n:string, pack(*)',
  'T | serialize | evaluate rows_near(n > 1, 2)',
  'T | project s | evaluate ipv4_lookup((T | project net = s, n), s, net)',
  'T | evaluate rolling_percentile(r, 99.5, at, 1h, 3, s)',
  'T | evaluate session_count(n, at, ago(1d), now(), 1h, 5m, s)',
  'T | evaluate sliding_window_counts(n, at, ago(1d), now(), 3h, 1h, s)',
  'T | evaluate activity_counts_metrics(n, at, ago(1d), now(), 1h, s)',
  'T | evaluate active_users_count(n, at, ago(1d), now(), 8h, 1h, 3, 1h, s)',
])("%s has the analyzer's columns", (text) => {
  const query = `let T = datatable(at:datetime, s:string, n:long, r:real, d:dynamic)[]; ${text}`;
  expect(analyze(query)).toEqual({ columns: run(query).columns, errors: [] });
});

const scriptsIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.kql'))
    .map((name) => [name, readFileSync(join(folder, name), 'utf8')]);

// `npm run check:shared` names a folder of further scripts, whose blocks are parted by `// ----`.
const folders = [join(ROOT, 'examples'), ...(process.env.KQL_LABS ? [process.env.KQL_LABS] : [])];

const PARSES_OVER_COLUMN = /\bparse (\w+) with .*\b\1:/;

test("parse replaces a column, as a recorded answer of Microsoft's tutorial has it, where the analyzer adds one", () => {
  const query = 'print s = "a1" | parse s with "a" s:int';
  expect(run(query).columns).toEqual(['s:int']);
  expect(analyze(query).columns).toEqual(['s:string', 's:int']);
});

const scripts = folders.flatMap(scriptsIn).filter(([, script]) => script.includes('|'));

test.each(scripts)("the queries of %s have the analyzer's columns", async (_, script) => {
  const site = new Site();
  let count = 0;
  const compare = (queries: string[]) => {
    const analyzeHere = analyzerFor(site.database);
    const contradicted = [...site.database.functions.values()].filter(({ lambda }) =>
      PARSES_OVER_COLUMN.test(textOf(lambda.body)),
    );
    for (const query of queries.filter((text) => !contradicted.some(({ name }) => text.includes(name))))
      expect(analyzeHere(query), query).toEqual({ columns: site.query(query).columns, errors: [] });
    count += queries.length;
  };
  for (const block of script.split('\n// ----\n')) {
    if (isCommand(block)) await site.run(block);
    else compare([block]);
  }
  const { functions: stored } = site.database;
  compare([
    ...[...stored.values()].filter(({ lambda }) => lambda.parameters.length === 0).map(({ name }) => `${name}()`),
    ...site.database.updatePolicies().map(({ entry }) => entry.Query),
    ...(await site.shown('.show materialized-views | project Query')).flat(),
  ]);
  expect(count).toBeGreaterThan(0);
});

describe('what Kusto has and Edgehouse lacks is refused by name', () => {
  test('functions', () => {
    const inBinder =
      /^(?:toscalar|materialize|table|database|materialized_view|column_?ifexists|column_names_of|__\w+)$/;
    const isAccountedFor = (name: string) =>
      functions.has(name) || unsupportedFunctions.has(name) || inBinder.test(name);
    expect(kustoFunctions.filter((name) => !isAccountedFor(name))).toEqual([]);
  });

  test('plugins', () => {
    for (const name of kustoPlugins) {
      expect(() => run(`evaluate ${name}()`)).toThrow(
        new RegExp(`'${name}' is not supported|${name}\\(\\) needs an input`),
      );
    }
  });
});
