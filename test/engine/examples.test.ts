import { describe, expect, test } from 'vitest';
import { families, functions } from '../../src/engine/functions/registry.js';
import { rows } from '../support/kql.js';

const isQuery = (kql) => /^(datatable|range \w+ from|print |let |set )/.test(kql);

for (const [family, records] of Object.entries(families)) {
  describe(family, () => {
    test.each(records.flatMap((record) => record.examples))('%s', (kql, result) => {
      expect(rows(isQuery(kql) ? kql : `print ${kql}`)[0][0]).toEqual(result);
    });
  });
}

test('no two functions share a name', () => {
  const names = Object.values(families).flatMap((records) =>
    records.flatMap(({ name, aliases = [] }) => [name, ...aliases]),
  );
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
  expect(functions.size).toBe(names.length);
});
