import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { Gateway } from '../../src/gateway/gateway.js';
import { folder, type ProjectFiles } from '../../src/project/files.js';
import { cluster, filesOf } from '../forward/support.js';
import { eventually, LOOPBACK } from '../support/network.js';
import { block, tableOf } from './support.js';

const example = folder(fileURLToPath(new URL('../../examples/payloads', import.meta.url)));
const sections = readFileSync(new URL('../../docs/cookbook.md', import.meta.url), 'utf8').split(/^## /m);

const recipes = sections
  .filter((section) => block(section, 'kusto'))
  .map((section) => ({
    title: section.split('\n')[0],
    messages: block(section, 'text')
      .split('\n\n')
      .map((message) => message.split('\n')),
    config: parse(block(section, 'yaml')),
    script: block(section, 'kusto'),
    query: /^`(.*)` gives:$/m.exec(section)?.[1] ?? '',
    shown: section.match(/^\| .*/gm),
  }));

async function start(files: ProjectFiles) {
  const gateway = await Gateway.start(files, LOOPBACK);
  onTestFinished(() => gateway.close());
  return gateway;
}

async function follow(gateway: Gateway, { messages, query, shown }: (typeof recipes)[number]) {
  for (const [topic, payload] of messages) await gateway.network.publish({ topic, payload });
  expect(await tableOf(gateway, query)).toEqual(shown);
  expect(await tableOf(gateway, 'DeadLetters | project Reason')).toEqual(['| Reason |']);
}

describe.each(recipes)('$title', (recipe) => {
  it('gives the rows that the page shows', async () => {
    await follow(await start(filesOf(recipe.config, recipe.script)), recipe);
  });
});

it('has the same eleven recipes as the example project', async () => {
  const gateway = await start(example);
  expect(recipes.length).toBe(11);
  expect(gateway.project.config.sources).toEqual(recipes.flatMap(({ config }) => config.sources));
  for (const recipe of recipes) {
    expect(example.read(`${recipe.config.sources[0].name}.kql`)).toBe(recipe.script);
    await follow(gateway, recipe);
  }
});

it('polls the GBFS feed', async () => {
  const [{ messages, script, query, shown }] = recipes.filter(({ title }) => title === 'GBFS');
  const feed = await cluster();
  feed.answer = () => ({ body: JSON.parse(messages[0][1]) });
  vi.stubEnv('GBFS_URL', feed.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  const [, polling] = readFileSync(new URL('../../docs/sources.md', import.meta.url), 'utf8').split('## Polling a URL');
  const gateway = await start(filesOf(parse(block(polling, 'yaml')), script));
  await eventually(() => tableOf(gateway, query)).toEqual(shown);
});
