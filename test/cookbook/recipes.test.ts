import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { applyScripts } from '../../src/project/apply.js';
import { loadProject } from '../../src/project/load.js';
import { openEngine } from '../../src/runtime/open.js';
import { filesOf } from '../forward/support.js';
import { block, resultsIn, tableOf } from './support.js';

const recipes = readFileSync(new URL('../../docs/recipes.md', import.meta.url), 'utf8')
  .split(/^## /m)
  .slice(1)
  .map((section) => ({
    title: section.split('\n')[0],
    script: block(section, 'kusto'),
    messages: [...section.matchAll(/^`(\w+)` gets:\n\n```csv\n([^`]*)\n```/gm)].flatMap(([, table, lines]) =>
      lines.split('\n').map((line) => ({ table, line })),
    ),
    ...resultsIn(section)[0],
  }));

/** Each bit of `cuts` ends a batch after its message. */
async function resultOf({ script, messages, query }: (typeof recipes)[number], cuts: number) {
  const engine = await openEngine({});
  await applyScripts(engine, loadProject(filesOf({}, script)));
  const inlets = new Map(messages.map(({ table }) => [table, engine.inlet({ source: 'test', table, format: 'csv' })]));
  for (const [index, { table, line }] of messages.entries()) {
    engine.accept(inlets.get(table), { payload: Buffer.from(line) });
    if (cuts & (1 << index)) engine.intake.flush();
  }
  await engine.durable();
  const result = await tableOf({ engine }, query);
  expect(await tableOf({ engine }, 'DeadLetters | project Reason')).toEqual(['| Reason |']);
  await engine.close();
  return result;
}

it.each(recipes)(
  '$title gives what the page shows, in any batches',
  async (recipe) => {
    expect(recipe.messages.length).toBeGreaterThan(5);
    for (let cuts = 0; cuts < 2 ** (recipe.messages.length - 1); cuts++)
      expect(await resultOf(recipe, cuts)).toEqual(recipe.shown);
  },
  60_000,
);

it('shows that a lookup alone depends on the batches', async () => {
  const [deltas] = recipes;
  const script = deltas.script.replace(/\| partition.*?;\)\)/s, '| extend Before = coalesce(StoredTotal, Total)');
  const naive = { ...deltas, script, messages: deltas.messages.slice(0, 4), query: 'Deltas | summarize sum(Delta)' };
  expect(await resultOf(naive, 0b111)).toContain('| 30 |');
  expect(await resultOf(naive, 0b001)).toContain('| 40 |');
});
