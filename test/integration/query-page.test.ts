import { readFileSync } from 'node:fs';
import { RecordBatchReader, tableFromIPC } from 'apache-arrow';
import type { Page } from 'playwright-core';
import { describe, expect, it, onTestFinished } from 'vitest';
import { button, region, run, soon, useConsole, write } from '../support/console-page.js';
import { duckDbRows } from '../support/duckdb.js';
import { quietSpell } from '../support/network.js';

const site = useConsole({
  'edgehouse.yaml': 'savedQueries: [{ title: Saved, query: print Saved = 1 }]\n',
  'schema.kql': '.create table Stations (Name: string, Bikes: long, Extra: dynamic)',
});

const textIn = async (page: Page) => (await page.locator('.cm-line').allTextContents()).join('\n');
const tabsIn = (page: Page) => page.getByRole('tab').allTextContents();
const cells = (page: Page) => page.getByRole('cell').allTextContents();

describe('tabs', () => {
  it('keep their text when a table, a link or a saved query is opened, and when they are closed', async () => {
    const page = await site.visit('#/query');
    await run(page, 'print Mine = 1');
    await button(page, 'Show rows of Stations').click();
    await button(page, 'Saved').click();
    await page.goto(`${site.url}/#/query?text=print+Linked+%3D+2`);
    await soon(() => cells(page)).toEqual(['2']);
    await button(page, 'Show rows of Stations').click();
    await soon(() => tabsIn(page)).toEqual(['print Mine = 1', 'Stations', 'Saved', 'print Linked = 2']);
    await page.getByRole('tab', { name: 'Stations' }).press('ArrowLeft');
    await soon(() => textIn(page)).toBe('print Mine = 1');
    expect(await cells(page)).toEqual(['1']);
    await button(page, 'Close the tab').click();
    await page.reload();
    await soon(() => tabsIn(page)).toHaveLength(3);
    await button(page, 'Reopen the last closed tab').click();
    await soon(() => textIn(page)).toBe('print Mine = 1');
  });

  it('outlast their window, and lose nothing when two windows write in one', async () => {
    const context = await site.newContext();
    onTestFinished(() => context.close());
    const open = async () => {
      const page = await context.newPage();
      await page.goto(`${site.url}/#/query`);
      return page;
    };
    const first = await open();
    await write(first, 'print First = 1');
    const second = await open();
    await soon(() => textIn(second)).toBe('print First = 1');
    await write(second, 'print Second = 2');
    await soon(() => tabsIn(first)).toHaveLength(2);
    expect([await textIn(first), await textIn(second)]).toEqual(['print First = 1', 'print Second = 2']);
    await Promise.all([first.close(), second.close()]);
    const third = await open();
    await soon(() => tabsIn(third)).toEqual(['print Second = 2', 'print First = 1']);
  });
});

it('gives a link that runs the block at the cursor', async () => {
  const page = await site.visit('#/query');
  await write(page, 'print 1\n\nprint Odd = "a+b &c=%20#å"');
  await button(page, 'Link').click();
  const other = await site.visit(await page.getByRole('textbox', { name: 'Link' }).inputValue());
  await soon(() => cells(other)).toEqual(['a+b &c=%20#å']);
});

it("completes the query's own names with Tab, and leaves what was typed at Enter", async () => {
  const page = await site.visit('#/query');
  const offered = async (start: string, typed: string, name: string) => {
    await write(page, start);
    await page.keyboard.type(typed);
    await page.getByRole('option', { name: new RegExp(`^${name}`) }).waitFor();
    // The list ignores keys for a moment after it opens.
    await quietSpell(150);
  };
  await button(page, 'Show rows of Stations').waitFor();
  await offered('Stations | project Name, ', 'bike', 'Bikes');
  await page.keyboard.press('Enter');
  expect(await textIn(page)).toBe('Stations | project Name, bike\n');
  for (const [start, typed, name] of [
    ['let threshold = 3;\nStations | where Bikes > ', 'thres', 'threshold'],
    ['Stations | extend Spare = 1, Twice = 2 * ', 'Spa', 'Spare'],
    ['Stations | summarize avg(Bikes) | where ', 'avg_', 'avg_Bikes'],
  ]) {
    await offered(start, typed, name);
    await page.keyboard.press('Tab');
    expect(await textIn(page)).toBe(start + name);
  }
});

it('underlines a dropped fraction as a warning', async () => {
  const page = await site.visit('#/query');
  await write(page, 'Stations | project Extra.x * 2');
  await soon(() => page.locator('.cm-lintRange-warning').allTextContents()).toEqual(['Extra.x']);
  await page.locator('.mistake.warn', { hasText: 'todouble(Extra.x)' }).waitFor();
});

it('says how far a script came, and lists its tables at once', async () => {
  const page = await site.visit('#/query');
  await run(page, '.create table Made (N: long)\n.drop table Missing\n.create table Never (N: long)');
  await page.getByText('stopped at command 2 of 3. The one before it is done. None after it ran.').waitFor();
  await button(page, 'Show rows of Made').waitFor({ timeout: 8000 });
  expect(await button(page, 'Show rows of Never').count()).toBe(0);
});

it("stops the server's work at Cancel", async () => {
  const page = await site.visit('#/query');
  const states = async () =>
    (await site.rows('.show queries | where Text startswith "range Slow" | project State')).flat();
  await run(page, 'range Slow from 1 to 1000000000000 step 1 | summarize sum(sin(Slow))');
  await soon(states).toEqual(['InProgress']);
  await button(page, 'Cancel').click();
  await soon(states).toEqual(['Cancelled']);
  await region(page, 'Results').getByText('Cancelled').waitFor();
});

it('shows every number whole, sorts dynamic numbers by value, and resizes a column', async () => {
  const page = await site.visit('#/query', { viewport: { width: 500, height: 900 } });
  await run(
    page,
    `range N from 1 to 300 step 1
     | project D = parse_json(tostring(N)), L = iff(N == 300, -9000000000000000008, N), R = -1e-7 / 3, T = now()`,
  );
  await button(page, 'D').dblclick();
  await soon(async () => (await cells(page)).slice(0, 2)).toEqual(['300', '-9000000000000000008']);
  const isCut = (cell: Element) => cell.scrollWidth > cell.clientWidth;
  for (const cell of (await page.getByRole('cell').all()).slice(0, 4)) expect(await cell.evaluate(isCut)).toBe(false);
  const width = async () => (await page.getByRole('columnheader').first().boundingBox())?.width ?? 0;
  const before = await width();
  await page.getByLabel('Width of D').press('ArrowRight');
  await soon(width).toBe(before + 24);
  await page.getByLabel('Width of D').hover();
  await page.mouse.down();
  await page.mouse.move(300, 400);
  await soon(width).toBeGreaterThan(250);
});

it('downloads the rows on screen, in their order, in every format', async () => {
  const page = await site.visit('#/query');
  await run(page, 'range N from 1 to 3 step 1 | extend Id = new_guid(), Big = 9007199254740992 + N, Text = "=1+1"');
  await button(page, 'N').dblclick();
  await soon(async () => (await cells(page))[0]).toBe('3');
  const shown = await cells(page);
  const text = async (format: string) => readFileSync(await site.downloaded(page, format), 'utf8');
  expect((await text('CSV')).trimEnd().split(/[,\n]/)).toEqual([
    ...['\ufeffN', 'Id', 'Big', 'Text'],
    ...shown.map((cell) => cell.replace('=', "'=")),
  ]);
  expect((await text('JSON')).split('\n')[0]).toBe(`{"N":3,"Id":"${shown[1]}","Big":9007199254740995,"Text":"=1+1"}`);
  const arrow = readFileSync(await site.downloaded(page, 'Arrow'));
  expect(RecordBatchReader.from(arrow).isFile()).toBe(true);
  expect([...tableFromIPC(arrow)].flatMap((row) => row.toArray().map(String))).toEqual(shown);
  const parquet = await site.downloaded(page, 'Parquet');
  expect((await duckDbRows(`select columns(*)::varchar from read_parquet('${parquet}')`)).flat()).toEqual(shown);
  await run(page, '.show tables');
  await page.getByRole('cell', { name: 'Stations' }).waitFor();
  expect(await text('CSV')).toContain('\nStations,');
});

it('keeps a second result live, and stays on the last rows when that ends', async () => {
  const page = await site.visit('#/query');
  await run(page, 'print 1; print now()');
  await button(page, 'Result 2').click();
  await soon(() => cells(page)).not.toEqual(['1']);
  const first = await cells(page);
  await page.getByLabel('Keep live').check();
  await soon(() => cells(page)).not.toEqual(first);
  await page.getByLabel('Keep live').uncheck();
  await soon(() => region(page, 'Results').getByRole('status').innerText()).not.toContain('live');
  const last = await cells(page);
  await quietSpell(1500);
  expect(await cells(page)).toEqual(last);
  expect(last[0] > first[0]).toBe(true);
});

it('pins a result to the dashboard with the keyboard alone, and keeps the query', async () => {
  const page = await site.visit('#/query');
  await run(page, 'print Answer = 42');
  await button(page, 'Pin to dashboard').press('Enter');
  await page.getByLabel('Title').waitFor();
  await page.keyboard.type('<b>Answer</b>');
  await page.keyboard.press('Tab');
  await page.keyboard.type('units\n');
  await soon(() => region(page, '<b>Answer</b>').locator('.headline').textContent()).toBe('42units');
  await page.goBack();
  await soon(() => cells(page)).toEqual(['42']);
  expect(readFileSync(`${site.directory}/edgehouse.yaml`, 'utf8')).toContain('query: print Answer = 42');
});
