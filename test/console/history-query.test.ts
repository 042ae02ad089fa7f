import { expect, test } from 'vitest';
import { historyQuery } from '../../src/console/pages/rules/history-query.js';
import { inMemory } from '../storage/support.js';

test.each([
  ['pump/1', [10]],
  ['pump/', [30]],
  ['hall/pump/1', [40]],
])('the history of the object %s, of two split columns', async (object, values) => {
  const rig = await inMemory();
  await rig.execute(`.set T <| datatable(Asset: string, Tag: long, V: long)
    ["pump", 1, 10, "pump", 2, 20, "pump", long(null), 30, "hall/pump", 1, 40]`);
  const rule = { name: 'r', table: 'T', splitColumn: ['Asset', 'Tag'], property: 'V' };
  expect(
    await rig.column(`${historyQuery(rule, rig.engine.database.table('T').schema, object)} | project Value`),
  ).toEqual(values);
});
