import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { folderWith } from '../support/cli.js';
import { button, region, run, slowDoubleClick, soon, useBrowser } from '../support/console-page.js';
import { quietSpell } from '../support/network.js';

const PAGES = ['Dashboard', 'Pipeline', 'Query', 'Alarms', 'Rules', 'Alerts', 'Dead letters'];
const MARKUP = '<img src=x onerror=alert(1)><b id=made>Dock</b>';

const rig = useBrowser();
const { serve, visit } = rig;

function go(page: Page, name: string) {
  return page.getByRole('navigation', { name: 'Pages' }).getByRole('link', { name }).click();
}

describe('the console of the demo', () => {
  const example = readFileSync('examples/bikes/edgehouse.yaml', 'utf8');
  let directory: string;
  let demo: Awaited<ReturnType<typeof rig.start>>;
  const post = (path: string, body: object) => fetch(demo.url + path, { method: 'POST', body: JSON.stringify(body) });

  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'edgehouse-demo-'));
    demo = await rig.start(['demo'], directory);
  });

  afterAll(async () => {
    await demo?.stop();
    rmSync(directory, { recursive: true });
  });

  it('is served packed, under a strict policy', async () => {
    const { headers } = await fetch(demo.url);
    expect(headers.get('content-encoding')).toBe('gzip');
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'/);
    expect(headers.get('content-security-policy')).not.toMatch(/unsafe|data:|\*/);
    expect((await fetch(demo.url, { headers: { 'if-none-match': headers.get('etag') ?? '' } })).status).toBe(304);
    expect((await fetch(`${demo.url}/assets/constructor`)).status).toBe(404);
  });

  it('opens on a dashboard whose chart moves and whose feed fills', async () => {
    const page = await visit(demo.url);
    await soon(() => page.getByRole('img', { name: 'A map of points' }).locator('circle').count()).toBe(300);
    const canvas = region(page, 'Bikes per station, by district').locator('canvas');
    const picture = () => canvas.evaluate((element: HTMLCanvasElement) => element.toDataURL());
    await soon(picture).not.toBe(await picture());
    await region(page, 'Latest alerts').getByRole('listitem').first().waitFor();
  });

  it('completes a query, marks its mistake and runs it', async () => {
    const page = await visit(`${demo.url}/#/query`);
    await page.locator('summary', { hasText: 'Stations' }).waitFor();
    await page.getByLabel('KQL query').pressSequentially('Stations | summarize Most = max(Capa');
    await page.getByRole('option', { name: /^Capacity/ }).click();
    await soon(() => page.getByLabel('KQL query').innerText()).toBe('Stations | summarize Most = max(Capacity)');
    await run(page, 'Stations | where Nmae == "x"');
    await soon(() => page.locator('.cm-lintRange-error').innerText()).toBe('Nmae');
    await region(page, 'Results').getByText("Did you mean 'Name'?").waitFor();
    await run(page, 'Stations | count | extend N = 9007199254740993, Bag = dynamic({"n": -9007199254740993})');
    await soon(() => page.getByRole('cell').allInnerTexts()).toEqual([
      '300',
      '9007199254740993',
      '{"n":-9007199254740993}',
    ]);
    expect(readFileSync(await rig.downloaded(page, 'CSV'), 'utf8')).toContain('Count,N,Bag\n300,9007199254740993,');
  });

  it('holds only the visible part of 100,000 rows, and sorts them', async () => {
    const page = await visit(`${demo.url}/#/query`);
    await run(page, 'range N from 1 to 100000 step 1 | extend Text = strcat("row ", N)');
    await page.getByRole('cell', { name: 'row 1', exact: true }).hover();
    await page.mouse.wheel(0, 4_000_000);
    await page.getByRole('cell', { name: 'row 100000' }).waitFor();
    expect(await page.getByRole('row').count()).toBeLessThan(60);
    await button(page, 'N').dblclick();
    await page.getByRole('cell', { name: 'row 1', exact: true }).click();
    await soon(() => page.getByRole('dialog').getByRole('definition').allInnerTexts()).toEqual(['1', 'row 1']);
  });

  it('draws each kind of chart, and names a kind that it does not draw', async () => {
    const page = await visit(`${demo.url}/#/query`);
    for (const kind of ['timechart', 'linechart', 'areachart', 'columnchart', 'barchart', 'piechart', 'scatterchart']) {
      await run(page, `range X from 1 to 3 step 1 | extend of_${kind} = X * 1111 | render ${kind}`);
      await page
        .getByRole('figure')
        .getByText(kind === 'piechart' ? '3,333 · 50.0%' : `of_${kind}`)
        .waitFor();
    }
    for (const kind of ['areachart', 'columnchart', 'barchart']) {
      await run(page, `print X = 1, of_${kind} = 1, B = 3 | render ${kind} with (kind = stacked100)`);
      await page.getByRole('figure').getByText(`of_${kind} (%)`).waitFor();
    }
    await run(
      page,
      'datatable(X: real, Close: real) [0.3, 1, 0.30000000000000004, 2] | render linechart with (ymin = 5, ymax = 5)',
    );
    await page.getByRole('figure').getByText('Close').waitFor();
    await run(page, 'print X = 1, Y = 2 | render treemap');
    await page.getByText('The console does not draw a treemap.').waitFor();
  });

  it('previews a rule on a column, saves it in memory and shows it fire', async () => {
    const page = await visit(`${demo.url}/#/query`);
    await page.locator('summary', { hasText: /^Reports$/ }).click();
    await button(page, 'Set alert on Reports.Bikes').click();
    const form = page.getByRole('dialog');
    await form.getByLabel('For each').selectOption('Station');
    await form.getByLabel(/^Condition/).selectOption('isAbove');
    await form.getByLabel('Value').fill('20');
    await form.getByLabel('Then keep quiet for').fill('1h');
    await form.getByLabel('Message').fill('{Name} is crowded');
    await form.getByLabel('dispatch').check();
    await region(page, 'Preview').getByText('is crowded').first().waitFor();
    expect(await button(page, 'Save rule').isDisabled()).toBe(true);
    await form.getByLabel('Name', { exact: true }).fill('crowded');
    await button(page, 'Save rule').click();
    await region(page, 'Rule').getByText('Bikes is above 20').waitFor();
    await region(page, 'Alerts of this rule').getByText('is crowded').first().waitFor();
    await region(page, 'History').locator('canvas').waitFor();

    await button(page, 'Send a test').click();
    await page.getByText('The test reached dispatch.').waitFor();
    await region(page, 'Rule').getByRole('button', { name: 'Silence…' }).click();
    await button(page, 'Silence').click();
    await region(page, 'Rule').getByText('silenced until').waitFor();
    await button(page, 'Stop…').click();
    await button(page, 'Stop').click();
    await button(page, 'Start').waitFor();
    await go(page, 'Alerts');
    await page.getByLabel('Search').fill('crowded');
    await page
      .getByRole('row', { name: /is crowded dispatch: delivered/ })
      .first()
      .waitFor();
    expect([readdirSync(directory), readFileSync('examples/bikes/edgehouse.yaml', 'utf8')]).toEqual([[], example]);
  });

  it('shows a station named with HTML as text', async () => {
    await post('/v1/rest/mgmt', {
      csl: `.ingest inline into table Stations <|\n999,${MARKUP},Old Town,work,50,-20,20`,
    });
    const report = (Bikes: number) => ({ Device: 'dock-999', Bikes, Mode: 1, Battery: 12, Timestamp: new Date() });
    await post('/v1/rest/ingest/db/RawReports?streamFormat=json', [report(5), report(0)]);
    await fetch(`${demo.url}/v1/rest/ingest/db/RawReports?streamFormat=json`, { method: 'POST', body: MARKUP });
    const page = await visit(demo.url);
    const showsAsText = async (selector: string) => {
      await page.locator(selector, { hasText: MARKUP }).first().waitFor({ state: 'attached' });
      expect(await page.locator('#made, img[src=x]').count()).toBe(0);
    };
    await showsAsText('circle title');
    await showsAsText('.feed li');
    for (const name of ['Alerts', 'Dead letters']) {
      await go(page, name);
      await region(page, name).waitFor();
      await showsAsText('td');
    }
    await go(page, 'Query');
    await run(page, 'Latest | where Station == 999 | project Timestamp, Name, Bikes | render timechart');
    await showsAsText('.legend li');
    await button(page, 'Table').click();
    await showsAsText('td');
  });

  it('never runs a command that came in a link', async () => {
    const page = await visit(`${demo.url}/#/query?text=${encodeURIComponent('// note\u2028x\n.drop table Modes')}`);
    await soon(() => page.getByLabel('KQL query').innerText()).toContain('.drop table Modes');
    await page.getByText('read-only request cannot run').waitFor();
    expect((await post('/v1/rest/query', { csl: 'Modes' })).status).toBe(200);
  });

  it('runs only the selection, or the block at the cursor', async () => {
    await post('/v1/rest/mgmt', { csl: '.create table Precious (N: long)' });
    const page = await visit(`${demo.url}/#/query`);
    const cells = () => page.getByRole('cell').allInnerTexts();
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.getByLabel('KQL query').press(key);
    };
    await page.getByLabel('KQL query').click();
    await page.keyboard.insertText('.drop table Precious\n\nprint 1\n| extend B = 2\n\nprint 3');
    await press('ControlOrMeta+Enter');
    await soon(cells).toEqual(['3']);
    await press('ArrowUp');
    await soon(() => button(page, 'Run').isDisabled()).toBe(true);
    await press('ControlOrMeta+Enter', 'ArrowUp');
    expect(await page.locator('.cm-chosen').allInnerTexts()).toEqual(['print 1', '| extend B = 2']);
    await button(page, 'Run').click();
    await soon(cells).toEqual(['1', '2']);
    await press('ArrowUp', 'Home', 'Shift+End');
    await button(page, 'Run').click();
    await soon(cells).toEqual(['1']);
    await run(page, 'print 4\n\nprint Nmae');
    await soon(() => page.locator('.cm-lintRange-error').innerText()).toBe('Nmae');
    await press('ControlOrMeta+Home');
    await soon(() => page.locator('.cm-lintRange-error').count()).toBe(0);
    expect((await post('/v1/rest/query', { csl: 'Precious' })).status).toBe(200);
  });

  it('runs a command once for a double click, a double press or a key that is held', async () => {
    await post('/v1/rest/mgmt', { csl: '.create table Once (N: long)' });
    const page = await visit(`${demo.url}/#/query`);
    const settledCount = async () => {
      await region(page, 'Results').getByText('1 row').waitFor();
      await quietSpell(700);
      return (await (await post('/v1/rest/query', { csl: 'Once | count' })).json()).Tables[0].Rows[0][0];
    };
    await page.getByLabel('KQL query').click();
    await page.keyboard.insertText('.ingest inline into table Once <|\n1');
    await slowDoubleClick(button(page, 'Run'), 300);
    expect(await settledCount()).toBe(1);
    await button(page, 'Run').evaluate((element: HTMLElement) => [element.click(), element.click()]);
    expect(await settledCount()).toBe(2);
    await page.getByLabel('KQL query').focus();
    await page.keyboard.down('Shift');
    await page.keyboard.down('Enter');
    expect(await settledCount()).toBe(3);
    await page.keyboard.down('Enter');
    expect(await settledCount()).toBe(3);
  });

  it('asks for nothing while its tab is hidden', async () => {
    const page = await visit(`${demo.url}/#/pipeline`);
    let asked = 0;
    page.on('request', () => asked++);
    page.on('websocket', (socket) => socket.on('framesent', () => asked++));
    await go(page, 'Dashboard');
    await page.locator('canvas').waitFor();
    const setHidden = (value: boolean) =>
      page.evaluate((hidden) => {
        Object.defineProperty(document, 'hidden', { value: hidden, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    await setHidden(true);
    await quietSpell(1000);
    asked = 0;
    await quietSpell(3500);
    expect(asked).toBe(0);
    await setHidden(false);
    await soon(() => asked).toBeGreaterThan(8);
  });

  it('opens every page by its key, fits a phone, and keeps the chosen theme', async () => {
    const page = await visit(demo.url, { viewport: { width: 375, height: 740 }, colorScheme: 'light' });
    await button(page, 'Dark theme').click();
    await page.reload();
    await button(page, 'Light theme').waitFor();
    for (const [index, name] of PAGES.entries()) {
      await page.keyboard.press(String(index + 1));
      await soon(() => page.title()).toBe(`${name} · Bike city · Edgehouse`);
      await soon(() => page.getByLabel('Loading').count()).toBe(0);
      expect(await page.locator('html').evaluate((root) => root.scrollWidth - root.clientWidth)).toBe(0);
    }
  });
});

describe('the console of a project with tokens', () => {
  const [ADMIN, READER] = ['admin/0123456789+abcdef?>~', 'reader-0123456789abcdef'];
  const CONFIG = `tokens:  # who may come in
  - { name: boss, token: "${ADMIN}", role: admin }
  - { name: wall, token: ${READER}, role: read }
`;

  async function signIn(page: Page, token: string) {
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
  }

  it('signs in, and lets only an admin save a query as a rule', async () => {
    const directory = folderWith({ 'edgehouse.yaml': CONFIG });
    const page = await visit((await serve(directory)).url);
    await signIn(page, 'not the token');
    await page.getByText('Edgehouse does not know this token.').waitFor();
    await signIn(page, READER);
    const empty = {
      Dashboard: 'No tiles yet',
      Pipeline: 'Nothing flows yet',
      Alarms: 'Nothing is in alarm',
      Alerts: 'No alerts',
      'Dead letters': 'No dead letters',
      Rules: 'No rules yet',
    };
    for (const [name, text] of Object.entries(empty)) {
      await go(page, name);
      await page.getByText(text, { exact: true }).waitFor();
    }
    expect(await button(page, 'Set alert').count()).toBe(0);
    await button(page, 'Sign out wall').click();
    await signIn(page, ADMIN);
    await go(page, 'Query');
    await run(page, 'print Level = 7');
    await button(page, 'Set alert').click();
    await page.getByLabel('Name', { exact: true }).fill('always');
    await page.getByLabel('Run every').fill('1s');
    await region(page, 'Preview').getByText('1 alert', { exact: true }).waitFor();
    await button(page, 'Save rule').click();
    await region(page, 'Alerts of this rule').getByText('matches always').first().waitFor();
    expect(readFileSync(join(directory, 'edgehouse.yaml'), 'utf8')).toBe(
      `${CONFIG}\nrules:\n  - name: always\n    query: print Level = 7\n    every: 1s\n`,
    );
  });

  it.each([true, false])('signs out every tab, and leaves no query behind (staying signed in: %s)', async (isKept) => {
    const { url } = await serve(folderWith({ 'edgehouse.yaml': CONFIG }));
    const context = await rig.browser.newContext();
    onTestFinished(() => context.close());
    const tabs = [await context.newPage(), await context.newPage(), await context.newPage()];
    const [first, second, away] = tabs;
    for (const tab of tabs) {
      await tab.goto(`${url}/#/query`);
      if (isKept && tab === first) await tab.getByLabel('Stay signed in').check();
      if (!isKept || tab === first) await tab.getByLabel('Token').fill(ADMIN);
      if (!isKept || tab === first) await button(tab, 'Sign in').click();
      await run(tab, 'print Private = 1');
    }
    await button(second, 'Set alert').click();
    await away.goto(`${url}/assets/licences.txt`);
    await button(first, 'Sign out boss').click();
    await second.getByLabel('Token').waitFor();
    // Firefox's driver never sees a page finish coming back from the cache, so `goBack` and locators would wait for good.
    await away.evaluate(() => history.back());
    for (const tab of tabs) {
      await soon(() => tab.evaluate(() => document.body.textContent)).toContain('Sign in to Edgehouse');
      expect(await tab.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toMatch(/Private|admin/);
    }
    await signIn(second, READER);
    await second.getByText('Type a KQL query').waitFor();
    expect(await second.getByRole('dialog').count()).toBe(0);
  });

  it('shows the topics that nothing takes on the Pipeline page', async () => {
    const config = `${CONFIG}rules: [{ name: r, query: print 1, every: 1s, actions: [stray] }]
actions: { stray: { mqtt: { topic: "<b id=made>plant/nobody" } } }`;
    const page = await visit((await serve(folderWith({ 'edgehouse.yaml': config }))).url);
    await signIn(page, READER);
    await go(page, 'Pipeline');
    await region(page, 'Unmatched topics')
      .getByRole('row', { name: /<b id=made>plant\/nobody .*"rule":"r".* \d+ messages?/ })
      .waitFor();
  });

  it('keeps a secret out of the Rules page, and long names within the Alerts page', async () => {
    vi.stubEnv('CONSOLE_KEY', 'hunter2');
    onTestFinished(() => void vi.unstubAllEnvs());
    const rule = `{ name: ${'n'.repeat(200)}, every: 1s, query: "print A = strrep('a', 3000) | where A != '\${CONSOLE_KEY}'", splitColumn: A }`;
    const page = await visit((await serve(folderWith({ 'edgehouse.yaml': `${CONFIG}rules: [${rule}]` }))).url);
    await signIn(page, READER);
    await go(page, 'Rules');
    await region(page, 'History').getByText('reads the environment').waitFor();
    expect(await page.content()).not.toContain('hunter2');
    await go(page, 'Alerts');
    const row = await page.getByRole('row').nth(1).boundingBox();
    expect(row?.width).toBeLessThan(1440);
    expect(row?.height).toBeLessThan(150);
  });

  it('keeps the last values while the server is away, and goes on when it is back', async () => {
    const directory = folderWith({
      'edgehouse.yaml': `${CONFIG}dashboard: [{ title: Now, query: print now(), every: 200ms }]`,
    });
    const first = await serve(directory);
    const page = await visit(first.url);
    await signIn(page, READER);
    const shown = () => region(page, 'Now').locator('strong').innerText();
    await shown();
    await first.stop();
    await page.getByText('Disconnected').waitFor();
    const last = await shown();
    await serve(directory, { http: new URL(first.url).host });
    await page.getByText('Live', { exact: true }).waitFor();
    await soon(shown).not.toBe(last);
  });
});
