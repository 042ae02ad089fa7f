import { describe, expect, it } from 'vitest';
import { checkForwarding } from '../../src/forward/service.js';
import { checkProject } from '../../src/project/check.js';
import { loadProject } from '../../src/project/load.js';
import { warnOfSplitState } from '../../src/project/split-state.js';
import { Engine } from '../../src/runtime/engine.js';
import { filesOf, forwardTo, SCHEMA } from './support.js';

const URL = 'https://cluster.example';
const VIEW = '.create materialized-view V on table T { T | summarize count() by Text }';

async function check(config: object, ...commands: string[]) {
  const project = loadProject(filesOf(config, [SCHEMA, ...commands].join('\n\n')));
  return checkProject(new Engine().start(), project, [checkForwarding, warnOfSplitState]);
}

it.each([
  [[forwardTo(URL, { table: 'Tt' })], /Did you mean 'T'/],
  [[forwardTo(URL, { table: 'V' })], /Forward its source table/],
  [[forwardTo(URL, { table: 'DeadLetters' })], /stays here/],
  [[forwardTo(URL, { table: 'Passing' })], /keeps no rows/],
  [[forwardTo(URL), forwardTo(URL)], /Another forward is named 'T'/],
  [[forwardTo('http://cluster.example', {}, { token: 'secret' })], /must start with https/],
  [[forwardTo('https://me:secret@cluster.example')], /cannot hold a login/],
  [[{ table: 'T' }], /exactly one of/],
  [[{ table: 'T', mqtt: { url: 'mqtt://broker.example', topic: 'up/#' } }], /cannot be empty or hold/],
  [[{ table: 'T', mqtt: { url: 'http://broker.example', topic: 'up' } }], /must be mqtt:/],
])('refuses %j', async (forward, message) => {
  const passing = ['.create table Passing (N: long)', '.alter-merge table Passing policy retention softdelete = 0s'];
  await expect(check({ forward }, VIEW, ...passing)).rejects.toThrow(message);
});

describe('a shared subscription', () => {
  const sources = (topic: string) => [{ name: 'feed', table: 'T', mqtt: { url: 'mqtt://broker.example', topic } }];
  const shared = sources('$share/edge/plant/#');
  const rule = { name: 'r', table: 'T', property: 'N', splitColumn: 'Text' };
  const into = (query: string) => [
    '.create table U (N: long, Text: string)',
    `.alter table U policy update '[{"IsEnabled": true, "Source": "T", "Query": "${query}"}]'`,
  ];

  it.each([
    [[{ ...rule, when: { increasesAbove: 1 } }], [], "the rule 'r'"],
    [[{ ...rule, when: { isAbove: 1 }, andStays: '1m' }], [], "the rule 'r'"],
    [[{ ...rule, table: 'U', when: { changesTo: 1 } }], into('T'), "the rule 'r'"],
    [[{ name: 'r', query: 'T | count' }], [], "the rule 'r'"],
    [[], [VIEW], "the view 'V'"],
    [[], into('T | join kind=leftanti U on N'), "the update policy of 'U'"],
  ])('warns of %j %j', async (rules, commands, what) => {
    expect(await check({ sources: shared, rules }, ...commands)).toEqual([expect.stringContaining(`of ${what}.`)]);
    expect(await check({ sources: sources('plant/#'), rules }, ...commands)).toEqual([]);
  });

  it('is fine where each row stands alone', async () => {
    const rules = [{ ...rule, when: { isAbove: 1 } }];
    expect(await check({ sources: shared, rules }, ...into('T | where N > 0'))).toEqual([]);
  });
});
