import { describe, expect, test, vi } from 'vitest';
import { TICKS_PER_SECOND } from '../../src/core/types.js';
import { Episode } from '../../src/health/episode.js';
import { eventually, range } from '../support/network.js';
import { EVENTS, healthAt, serving } from './support.js';

/** KQL that fails on a row whose text is `bad`. */
const CHECKED = "array_length(repeat(1, iff(Text == 'bad', 2000000, 1))) == 1";
const FAILURE = 'over the limit';
const containing = (text: string) => expect.stringContaining(text);

function policy(query: string, IsTransactional = true, Source = 'Events') {
  return { IsEnabled: true, Source, Query: query, IsTransactional };
}

function refined(...entries: object[]) {
  return `.create table Refined (Id: long)\n.alter table Refined policy update \`\`\`${JSON.stringify(entries)}\`\`\`\n`;
}

const FUSSY = `Events | where ${CHECKED} | project Id`;

describe('an update policy', () => {
  test.each([true, false])('that fails is a problem until it works (transactional: %s)', async (isTransactional) => {
    const { gateway, problems, send, get } = await serving(EVENTS + refined(policy(FUSSY, isTransactional)));
    await send(...range(12).map((Id) => ({ Id, Text: 'bad' })));
    expect(await healthAt(gateway.network.httpUrl)).toEqual({
      status: 'degraded',
      problems: [
        {
          subject: 'policy Refined',
          problem: containing(FAILURE),
          since: containing('Z'),
          ageSeconds: expect.any(Number),
        },
      ],
    });
    expect(await get('/metrics')).toMatch(
      /^edgehouse_problems 1$.*^edgehouse_problem_age_seconds\{subject="policy Refined"\} \d+$/ms,
    );
    for (const path of ['/api/session', '/api/pipeline']) expect(await get(path)).toContain(FAILURE);
    await send({ Id: 1, Text: 'good' });
    expect(await problems()).toEqual({});
    expect(await get('/metrics')).toContain('\nedgehouse_problems 0\n');
  });

  test('is mended by an edit, with no further row', async () => {
    const { problems, send, reload } = await serving(EVENTS + refined(policy(FUSSY)));
    await send({ Id: 1, Text: 'bad' });
    expect(await problems()).toHaveProperty(['policy Refined']);
    await reload(EVENTS + refined(policy('Events | project Id')));
    expect(await problems()).toEqual({});
  });

  test("is not cleared by another source's policy for the same table", async () => {
    const script = `${EVENTS}.create table Other (Id: long)\n${refined(policy(FUSSY), policy('Other', true, 'Other'))}`;
    const { problems, send, run } = await serving(script);
    await send({ Id: 1, Text: 'bad' });
    await run('.ingest inline into table Other <| 1');
    expect(await problems()).toHaveProperty(['policy Refined']);
  });

  test.each([
    ['.drop function Ids', 'cannot run'],
    ['.drop table Events', "reads 'Events', which does not exist"],
  ])('is a problem before any row comes, after %s', async (command, cause) => {
    const script = `${EVENTS}.create function Ids() { Events | project Id }\n${refined(policy('Ids()'))}`;
    const { problems, run, reload } = await serving(script);
    await run(command);
    expect(await problems()).toMatchObject({ 'policy Refined': containing(cause) });
    await reload(script);
    expect(await problems()).toEqual({});
  });
});

describe('a view', () => {
  test('that cannot be read is a problem until it is mended', async () => {
    const texts = '.create function Texts() { Events | summarize count() by Text }\n';
    const script = `${EVENTS}${texts}.create materialized-view Counts on table Events { Texts() }`;
    const { problems, run } = await serving(script);
    await run('.drop function Texts');
    expect(await problems()).toEqual({ 'view Counts': containing('cannot be read') });
    await run(texts);
    expect(await problems()).toEqual({});
  });

  test('that rejects rows is a problem until it takes some', async () => {
    const view = `.create materialized-view Counts on table Events { Events | where ${CHECKED} | summarize count() by Id }`;
    const { problems, send } = await serving(EVENTS + view);
    await send({ Id: 1, Text: 'bad' });
    expect(await problems()).toEqual({ 'view Counts': containing(FAILURE) });
    await send({ Id: 1, Text: 'good' });
    expect(await problems()).toEqual({});
  });
});

describe('a rule', () => {
  const RULE = { name: 'watch', table: 'Events', splitColumn: 'Id', property: 'Text', when: { changesTo: 'on' } };

  test('that is broken is a problem until it binds again', async () => {
    const { problems, run } = await serving(EVENTS, { rules: [RULE] });
    await run('.drop column Events.Text');
    expect(await problems()).toEqual({ 'rule watch': expect.stringMatching(/is broken.*'Text'/) });
    await run('.alter-merge table Events (Text: string)');
    expect(await problems()).toEqual({});
  });

  test('at maxObjects is a problem each time, until the limit is raised', async () => {
    const { problems, send, reload } = await serving(EVENTS, { rules: [{ ...RULE, maxObjects: 2 }] });
    await send({ Id: 1 }, { Id: 2 });
    expect(await problems()).toEqual({});
    await send({ Id: 3 }, { Id: 1 });
    expect(await problems()).toEqual({ 'rule watch': containing('limit of 2 objects') });
    await send({ Id: 2 });
    expect(await problems()).toHaveProperty(['rule watch']);
    await reload(EVENTS, { rules: [{ ...RULE, maxObjects: 3 }] });
    await send({ Id: 1 }, { Id: 2 }, { Id: 3 });
    expect(await problems()).toEqual({});
    await send({ Id: 4 });
    expect(await problems()).toEqual({ 'rule watch': containing('limit of 3 objects') });
  });

  test('that fails on rows is a problem until it judges some, or is stopped', async () => {
    const { gateway, problems, send } = await serving(EVENTS, { rules: [{ ...RULE, where: CHECKED }] });
    await send({ Id: 1, Text: 'bad' });
    expect(await problems()).toEqual({ 'rule watch': containing(FAILURE) });
    await send({ Id: 1, Text: 'good' });
    expect(await problems()).toEqual({});
    await send({ Id: 1, Text: 'bad' });
    expect(await problems()).toHaveProperty(['rule watch']);
    gateway.engine.editRules({ verb: 'stop', rule: 'watch' });
    expect(await problems()).toEqual({});
  });

  test('whose query fails is a problem until it runs', async () => {
    const rules = [{ name: 'scan', query: `Events | where not(${CHECKED})`, every: '100ms' }];
    const { problems, send, run } = await serving(EVENTS, { rules });
    await send({ Id: 1, Text: 'bad' });
    await eventually(problems).toEqual({ 'rule scan': containing(FAILURE) });
    await run('.clear table Events data');
    await eventually(problems).toEqual({});
  });

  test('never shows what it read from the environment', async () => {
    vi.stubEnv('HEALTH_COLUMN', 'Text');
    const rules = (column: string) => ({ rules: [{ ...RULE, property: `strcat(${column})` }] });
    const { problems, run, reload } = await serving(EVENTS, rules('$' + '{HEALTH_COLUMN}'));
    await run('.drop column Events.Text');
    vi.stubEnv('HEALTH_COLUMN', 'hunter2');
    await expect(reload(EVENTS)).rejects.toThrow('hunter2');
    vi.unstubAllEnvs();
    expect(await problems()).toEqual({ 'rule watch': containing('in the log'), project: containing('in the log') });
    expect(JSON.stringify(await problems())).not.toMatch(/hunter2|Text/);
  });
});

test('a source that can read none of its messages is a problem, and one bad message is not', async () => {
  const { problems, send } = await serving(EVENTS);
  await send('{');
  expect(await problems()).toEqual({});
  await send(...range(9).map(() => '{'));
  expect(await problems()).toEqual({ 'messages events': containing('none of its last 10 messages') });
  await send({ Id: 1 });
  expect(await problems()).toEqual({});
});

test('a source that stores a part of each message can read them', async () => {
  const { problems, send } = await serving(EVENTS);
  await send(...range(12).map((Id) => [{ Id }, { other: 1 }]));
  expect(await problems()).toEqual({});
});

test("a policy's failures do not hide a source that can read nothing", async () => {
  const { problems, send, run } = await serving(EVENTS + refined(policy(FUSSY, false)));
  await send(...range(10).map(() => '{'));
  await run('.ingest inline into table Events <| 1,bad');
  expect(Object.keys(await problems()).sort()).toEqual(['messages events', 'policy Refined']);
});

test('a command whose data cannot be read is no problem of its table', async () => {
  const { problems, run } = await serving(EVENTS);
  await expect(run('.ingest inline into table Events <| 1,2,3')).rejects.toThrow('3 fields');
  expect(await problems()).toEqual({});
});

test("a new 'memory' is a problem until it is taken back", async () => {
  const { problems, reload } = await serving(EVENTS, { memory: '64MB' });
  await reload(EVENTS, { memory: '128MB' });
  expect(await reload(EVENTS, { memory: '128MB' })).toEqual([containing('needs a restart')]);
  expect(await problems()).toEqual({ restart: containing('needs a restart') });
  await reload(EVENTS);
  expect(await problems()).toEqual({});
});

describe('what the scripts no longer define', () => {
  const REFINED = '.create table Refined (Id: long)\n';
  const VIEW = '.create materialized-view Counts on table Events { Events | summarize count() by Id }\n';

  test.each([
    ["update policy of 'Refined'", REFINED, refined(policy('Events | project Id')).slice(REFINED.length)],
    ["update policy of 'Refined'", '', refined(policy('Events | project Id'))],
    ["retention policy of 'Events'", '', '.alter-merge table Events policy retention softdelete = 1d'],
    ["retention policy of 'Counts'", VIEW, '.alter-merge materialized-view Counts policy retention softdelete = 1d'],
    ['retention policy of the database', '', '.alter-merge database Plant policy retention softdelete = 1d'],
    ["materialized view 'Counts'", '', VIEW],
  ])('is named at each reload, with a command that removes it: the %s', async (name, kept, removed) => {
    const { reload, logged } = await serving(EVENTS + kept + removed);
    const unchanged = await reload(EVENTS + kept + removed);
    await reload(EVENTS + kept);
    expect(logged).toContainEqual(containing(`The ${name} is not in the project`));
    expect(unchanged).toEqual([]);
    const warnings = await reload(EVENTS + kept);
    expect(warnings).toEqual([containing(`The ${name} is not in the project`)]);
    expect(await reload(EVENTS + kept + warnings[0].split('write: ')[1])).toEqual([]);
  });
});

test('a failure that keeps coming back is one episode, which ends after its longest lull and a half', () => {
  const at = (seconds: number) => BigInt(seconds) * TICKS_PER_SECOND;
  const episode = new Episode(at(0));
  expect(episode.isOver(at(50))).toBe(false);
  episode.worked();
  expect(episode.isOver(at(0))).toBe(true);
  for (const time of [60, 120, 180]) {
    episode.failed(at(time));
    episode.worked();
    expect([episode.isOver(at(time + 59)), episode.duration]).toEqual([false, at(time - 60)]);
  }
  expect([269, 270].map((time) => episode.isOver(at(time)))).toEqual([false, true]);
  episode.failed(at(1000));
  episode.worked();
  expect(episode.isOver(at(1000))).toBe(true);
});
