import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { TICKS_PER_HOUR, TICKS_PER_MINUTE } from '../../src/core/types.js';
import { checkProject } from '../../src/project/check.js';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { checkReferenceFiles, checkReferences } from '../../src/references/check.js';
import { untilCron } from '../../src/references/refresher.js';
import { Engine } from '../../src/runtime/engine.js';
import { fromCivil } from '../../src/values/datetime.js';
import { NAMES, projectWith, start } from './support.js';

const named = (name: string) => `id,name\n1,${name}\n`;

describe('a plain file', () => {
  const plain = (settings = {}) => projectWith({ file: 'names.csv', ...settings }, { 'names.csv': named('first') });

  it('reloads when it changes', async () => {
    const { directory, write } = plain();
    const { rows, until, metric } = await start(directory);
    expect(await rows()).toEqual(['first']);
    write('names.csv', 'Name;ID\r\nsecond;1\r\nthird;2\r\n');
    await until(async () => expect(await rows()).toEqual(['second', 'third']));
    expect([metric('rows'), metric('swaps_total')]).toEqual([2, 2]);
  });

  it.each([
    ['half-written', 'id,name\n1,x\n2', 'names.csv:3'],
    ['without rows', 'id,name\n', 'minRows: 0'],
    ['without a column', 'id\n1\n', 'no longer has values for "name"'],
    ['with an unreadable column', 'id,name\n#1,x\n#2,y\n', 'no longer has values for "id"'],
    ['gone', undefined, 'does not exist'],
  ])('keeps the last good version while it is %s', async (_, text, reason) => {
    const { directory, write } = plain();
    const { rows, until, problems, metric } = await start(directory);
    if (text) write('names.csv', text);
    else rmSync(join(directory, 'names.csv'));
    await until(() => expect(problems()).toContain(reason));
    expect([await rows(), metric('stale')]).toEqual([['first'], 1]);
    write('names.csv', named('mended'));
    await until(async () => expect([await rows(), problems(), metric('stale')]).toEqual([['mended'], '', 0]));
  });

  it('is not emptied by retention', async () => {
    const { directory, write } = plain({ refresh: '1d' });
    write('schema.kql', `${NAMES}\n.alter-merge table Names policy retention softdelete = 10m`);
    const { rows, clock } = await start(directory);
    clock.advance(TICKS_PER_HOUR);
    expect(await rows()).toEqual(['first']);
  });

  it('may be emptied if minRows says so', async () => {
    const { directory, write } = plain({ minRows: 0 });
    const { rows, until } = await start(directory);
    write('names.csv', 'id,name\n');
    await until(async () => expect(await rows()).toEqual([]));
  });

  it('is not stored again at a restart, and survives one without the file', async () => {
    const { directory } = plain();
    await (await start(directory, { isDurable: true })).stop();
    const second = await start(directory, { isDurable: true });
    expect([await second.rows(), second.metric('swaps_total')]).toEqual([['first'], undefined]);
    await second.stop();
    rmSync(join(directory, 'names.csv'));
    const third = await start(directory, { isDurable: true });
    expect(await third.rows()).toEqual(['first']);
    expect(third.problems()).toContain('keeps its last good version');
  });

  it('stops the first start if it is missing or ambiguous', async () => {
    await expect(start(projectWith({ file: 'names.csv' }).directory)).rejects.toThrow('does not exist');
    const { directory } = projectWith({ file: 'names.csv' }, { 'names.csv': 'id;name\n1.234;x\n' });
    await expect(start(directory)).rejects.toThrow("`decimalMark: ','`");
  });

  it('follows a change of the settings', async () => {
    const { service, rows } = await start(plain().directory);
    const other = projectWith({ file: 'other.json' }, { 'other.json': '[{"id": 1, "name": "other"}]' });
    await service.reconfigure(loadProject(folder(other.directory)));
    expect(await rows()).toEqual(['other']);
  });
});

describe('dated files', () => {
  const dated = () =>
    projectWith(
      { file: 'ref/names-{date}T{time}.csv', dateFormat: 'YYYY-MM-DD', timeFormat: 'HH-mm' },
      {
        'ref/names-2024-04-30T12-00.csv': named('old'),
        'ref/names-2024-05-01T09-30.csv': named('current'),
        'ref/names-2024-05-01T12-00.csv': named('future'),
        'ref/names-2024-05-01T09-99.csv': named('not a time'),
      },
    );

  it('take over when the clock reaches them', async () => {
    const { rows, until, clock } = await start(dated().directory);
    expect(await rows()).toEqual(['current']);
    clock.advance(2n * TICKS_PER_HOUR);
    await until(async () => expect(await rows()).toEqual(['future']));
  });

  it('are ignored when back-dated, and read again when overwritten', async () => {
    const { directory, write } = dated();
    const { rows, until, logged } = await start(directory);
    write('ref/names-2024-05-01T08-00.csv', named('late'));
    await until(() => expect(logged.join()).toContain('T08-00.csv is back-dated'));
    expect(await rows()).toEqual(['current']);
    write('ref/names-2024-05-01T09-30.csv', named('corrected'));
    await until(async () => expect(await rows()).toEqual(['corrected']));
    expect(logged.join()).toContain('T09-30.csv was overwritten');
  });

  it('are waited for', async () => {
    const { directory, write } = projectWith({ file: '{date}.csv', dateFormat: 'YYYYMMDD' });
    const starting = start(directory);
    setTimeout(() => write('20240501.csv', named('arrived')), 300);
    expect(await (await starting).rows()).toEqual(['arrived']);
  });
});

describe('check', () => {
  const check = async (reference: object, files = {}) =>
    checkProject(new Engine().start(), loadProject(folder(projectWith(reference, files).directory)), [
      checkReferences,
      checkReferenceFiles,
    ]);

  it.each([
    [{ table: 'Nmaes', file: 'a.csv' }, "Did you mean 'Names'?"],
    [{}, 'exactly one of file, url and postgres'],
    [{ file: 'a.xlsx' }, 'Cannot tell the format'],
    [{ file: 'a.csv' }, 'does not exist'],
    [{ file: '{time}.csv' }, 'needs {date} too'],
    [{ file: '{date}.csv', dateFormat: 'YYYY/mm/DD' }, 'dateFormat must have'],
    [{ file: 'a.csv', cron: 'hourly' }, 'not a cron schedule'],
    [{ file: 'a.csv', timeZone: 'Oslo' }, 'Unknown time zone'],
    [{ url: 'ftp://127.0.0.1/a.csv' }, "'url' must be a URL that starts with https:// or http://"],
    [{ postgres: { url: 'postgres://127.0.0.1', query: 'q', deltaQuery: '$1' } }, 'needs key'],
    [{ postgres: { url: 'postgres://127.0.0.1', query: 'q', deltaQuery: '$1', key: ['ID'] } }, "Did you mean 'id'?"],
  ])('refuses %j', async (reference, reason) => {
    await expect(check(reference)).rejects.toThrow(reason);
  });

  it('refuses a view over a reference table', async () => {
    const files = {
      'schema.kql': `${NAMES}\n.create materialized-view V on table Names { Names | summarize count() by id }`,
    };
    await expect(check({ file: 'a.csv' }, files)).rejects.toThrow('cannot follow a reference table');
  });
});

it('reads a cron schedule in UTC', () => {
  expect(untilCron('30 3 * * *', fromCivil(2024, 5, 1, 3))).toBe(30n * TICKS_PER_MINUTE);
});
