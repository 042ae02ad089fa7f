import { once } from 'node:events';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { buildProgram, launchBrowser, openPage, startProgram } from '../support/browser.js';
import { folderWith } from '../support/cli.js';

const MARKUP = '<img src=x onerror=alert(1)><b id=made>';
const SCHEMA = '.create table T (At: datetime, Device: string, C: real)';
const rule = (name: string, more: string) =>
  `  - { name: ${name}, table: T, splitColumn: Device, property: C, ${more} }\n`;

let browser: Browser;
let program: ReturnType<typeof buildProgram>;

beforeAll(async () => {
  program = buildProgram();
  browser = await launchBrowser();
});

afterAll(async () => {
  await browser?.close();
  program?.remove();
});

const soon = <T>(read: () => Promise<T> | T) => expect.poll(read, { timeout: 30_000, interval: 100 });
const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const dialog = (page: Page, name: string) => page.getByRole('dialog', { name, exact: true });

/** The test fails if the page has any fault, or has made an element of anyone's text. */
async function plant(settings: string, schema = SCHEMA) {
  const directory = folderWith({ 'schema.kql': schema, 'edgehouse.yaml': settings });
  const server = await startProgram(program.cli, ['serve', '--memory'], directory);
  const { page, faults } = await openPage(browser, `${server.url}/healthz`, { timezoneId: 'UTC' });
  onTestFinished(async () => {
    await page.close();
    await server.stop();
    expect(faults).toEqual([]);
  });
  const post = (path: string, body: unknown) =>
    fetch(server.url + path, { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) });
  return {
    page,
    post,
    path: (name = 'edgehouse.yaml') => join(directory, name),
    open: (address: string) => page.goto(`${server.url}/#/${address}`),
    ingest: (rows: unknown) => post('/v1/rest/ingest/db/T?streamFormat=json', rows),
    async showsAsText(within: Locator) {
      await within.getByText(MARKUP).first().waitFor();
      expect(await page.locator('#made, img[src=x]').count()).toBe(0);
    },
  };
}

async function hook(status: () => number) {
  const server = createServer((_, response) => response.writeHead(status()).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

it('finds, acknowledges and silences the few alarms of a large fleet', async () => {
  const rules =
    rule('warm', 'when: { isAbove: 60 }, severity: warning') + rule('..', 'when: { isAbove: 80 }, severity: critical');
  const { page, open, ingest, showsAsText } = await plant(`rules:\n${rules}`);
  const fleet = Array.from({ length: 600 }, (_, index) => ({ Device: `unit-${index}`, C: index === 590 ? 90 : 0 }));
  await ingest([...fleet, { Device: MARKUP, C: 70 }]);
  await open('');
  const alarms = region(page, 'In alarm now');
  await soon(() => alarms.locator('td.severity').allInnerTexts()).toEqual(['critical', 'warning', 'warning']);
  await showsAsText(alarms);
  await button(alarms, 'Acknowledge').first().dblclick({ delay: 150 });
  await soon(() => alarms.locator('td.alarm').allInnerTexts()).toEqual(['acknowledged', 'firing', 'firing']);
  await page.getByRole('link', { name: 'Alarms 2' }).waitFor();
  await page.getByLabel('Search').fill('onerror');
  await soon(() => alarms.locator('tbody tr').count()).toBe(1);

  await button(alarms, 'Silence…').press('Enter');
  await page.keyboard.press('ArrowDown');
  expect(await region(page, 'Silences').count()).toBe(0);
  await page.keyboard.press('Enter');
  await showsAsText(region(page, 'Silences'));
  const end = await region(page, 'Silences').locator('time').getAttribute('datetime');
  expect(Math.round((Date.parse(end ?? '') - Date.now()) / 3_600_000)).toBe(8);
  await button(region(page, 'Silences'), 'End silence').click();
  await region(page, 'Silences').waitFor({ state: 'detached' });

  await open('rules?name=..');
  await page.getByRole('link', { name: /^warm 2 in alarm/ }).waitFor();
  const chips = region(page, 'Objects').locator('.chip');
  await soon(() => chips.first().innerText()).toBe('unit-590');
  await page.getByLabel('Search').fill('unit-59');
  await soon(() => chips.allInnerTexts()).toEqual(['unit-59']);
  await chips.click();
  await page.reload();
  await region(page, 'History').getByText('Device unit-59', { exact: false }).waitFor();
  expect(page.url()).toMatch(/object=unit-59(&|$)/);
  await button(page, 'Stop…').click();
  await button(page, 'Stop').click();
  await button(page, 'Start').waitFor();
});

it('adds an action and a rule, changes the rule and removes it, without harm to the file', async () => {
  const settings = 'rules:\n  - name: old\n    query: T\n    # every: 1m\n\n# The end\n';
  const { page, open, path, ingest } = await plant(settings);
  const text = () => readFileSync(path(), 'utf8');
  await ingest([{ Device: 'a', C: 85 }]);
  await open('rules');
  await button(page, 'Set alert').click();
  const form = dialog(page, 'Set alert');
  await form.getByLabel('Name', { exact: true }).fill('old');
  await form.getByLabel(/^Table/).selectOption('T');
  await form.getByLabel('When', { exact: true }).fill('C');
  await form.getByLabel(/^Condition/).selectOption('isAbove');
  await form.getByLabel('Value', { exact: true }).fill('80');
  await form.getByLabel('Then keep quiet for').fill('soon');
  await region(page, 'Preview').getByText('Then keep quiet for: Write a duration').waitFor();
  await form.getByLabel('Then keep quiet for').fill('');
  for (let presses = 0; presses < 4; presses++) await page.keyboard.press('Escape');
  await region(page, 'Preview').getByText('1 alert', { exact: true }).waitFor();
  await button(page, 'Save rule').click();
  await form.getByText("Another rule is named 'old'.").waitFor();
  await form.getByLabel('Name', { exact: true }).fill('hot');
  await soon(() => form.getByRole('alert').count()).toBe(0);

  await button(form, 'Add an action…').click();
  await dialog(page, 'Add an action').getByLabel('Name').fill('ops');
  await page.getByLabel('URL').fill(`${await hook(() => 200)}/hunter2`);
  await button(page, 'Save action').click();
  await soon(() => form.getByLabel('ops').isChecked()).toBe(true);
  await button(page, 'Save rule').click();
  await button(page, 'Send a test').click();
  await page.getByText('The test reached ops.').waitFor();
  expect(text()).toContain('    # every: 1m\n\n  - name: hot\n');
  expect(text() + (await page.content())).not.toContain('hunter2');

  await button(page, 'Edit').click();
  await page.getByLabel('Value', { exact: true }).fill('90');
  await region(page, 'Preview').getByText('0 alerts').waitFor();
  const saved = text();
  writeFileSync(path(), saved.replace('80', '70'));
  await button(page, 'Save rule').click();
  await page.getByText('since the project was loaded').waitFor();
  writeFileSync(path(), saved.replace('80 }', '80 } # the limit'));
  await button(page, 'Save rule').click();
  await region(page, 'Rule').getByText('C is above 90').waitFor();
  expect(text()).toBe(saved.replace('80 }', '90 } # the limit'));
  await button(page, 'Remove…').click();
  await button(page, 'Remove').click();
  await region(page, 'Rule').getByText('A query').waitFor();
  expect(text().replace(/\nactions:\n.*\n(?: .*\n)*/, '')).toBe(settings);
});

it('opens the history around an old alert, with the value that the rule tested', async () => {
  const summary = 'timeColumn: At, summarize: { function: sum, window: 10s }, when: { increasesAbove: 500 }';
  const { page, open, ingest } = await plant(`rules:\n${rule('sum', summary)}`);
  const start = Date.parse('2020-01-01T00:00:00Z');
  const level = (second: number) => (second >= 100 && second < 110 ? 60 : 1);
  await ingest(
    Array.from({ length: 9000 }, (_, second) => ({
      At: new Date(start + 1000 * second),
      Device: 'a',
      C: level(second),
    })),
  );
  await open('alerts');
  await page.getByRole('link', { name: /600/ }).click();
  await region(page, 'History').getByText('sum of C over 10s').waitFor();
  await region(page, 'History').getByRole('link', { name: 'Open query' }).click();
  await page.getByRole('cell', { name: '10', exact: true }).first().waitFor();
  await button(page, 'Value').dblclick();
  await page.getByRole('row', { name: /2020-01-01.00:01:50.* 600/ }).waitFor();
});

it('pages and filters alerts, and shows and retries every failing delivery', async () => {
  let status = 503;
  const actions = `actions: { ops: { webhook: { url: "${await hook(() => status)}" } } }`;
  const { page, open, ingest, showsAsText } = await plant(
    `rules:\n${rule('hot', 'when: { isAbove: 0 }, actions: [ops]')}${actions}`,
  );
  await ingest([
    ...Array.from({ length: 441 }, (_, index) => ({ Device: `unit-${index % 20}`, C: 1 })),
    { Device: MARKUP, C: 1 },
  ]);
  await open('alerts');
  const [alerts, rows] = [region(page, 'Alerts'), region(page, 'Alerts').locator('tbody tr')];
  await showsAsText(alerts);
  for (const count of [100, 100, 100, 100, 42]) {
    await soon(() => rows.getByText('ops: pending').count()).toBe(count);
    if (count === 100) await button(page, 'Older').click();
  }
  await alerts
    .getByText(/503.* Next attempt at \d/)
    .first()
    .waitFor();
  expect(await button(alerts, 'Retry').count()).toBe(42);
  await page.getByLabel('Search').fill('unit-1');
  await soon(() => rows.locator('.link').allInnerTexts()).toEqual(Array(22).fill('unit-1'));
  await page.getByLabel('To', { exact: true }).fill('2020-01-01T00:00');
  await page.getByRole('link', { name: 'Show all alerts' }).click();
  await page.getByLabel('Delivery').selectOption('delivered');
  await page.getByText('Nothing matches').waitFor();
  const retried = page.waitForResponse(/deliveries\/retry/);
  await button(page, 'Retry all').click();
  expect((await retried).status()).toBe(200);
  status = 200;
  await rows.getByText('ops: delivered').first().waitFor();
});

it('finds a dead letter by its payload, marks the byte at fault, and retries it', async () => {
  const { page, open, ingest, post, showsAsText } = await plant('');
  await ingest({ Fresh: `needle ${MARKUP}` });
  for (let count = 0; count < 55; count++) await ingest('{');
  await ingest(`{"Device": "${'é'.repeat(3000)}", "C": 1 ? }`);
  await ingest({ C: 'warm' });
  await open('dead-letters');
  const letters = region(page, 'Dead letters');
  await letters.getByText('only sampled').waitFor();
  expect(await letters.locator('mark').first().innerText()).toBe('?');
  await button(page, 'Older').click();
  await showsAsText(letters);
  await page.getByLabel('Search').fill('NEEDLE');
  await soon(() => letters.locator('tbody tr').count()).toBe(1);
  await button(page, 'Retry').click();
  await page.getByText('1 failed again').waitFor();
  await post('/v1/rest/mgmt', { csl: '.alter-merge table T (Fresh: string)' });
  await button(page, 'Retry').click();
  await page.getByText('1 letter stored.').waitFor();
  await page.getByText('Nothing matches').waitFor();
});

it('shows on the Pipeline page why data does not arrive, each with its reason, age and sample', async () => {
  const hangsUp = createServer().on('connection', (socket) => socket.destroy());
  await once(hangsUp.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void hangsUp.close());
  const settings = `rules: [{ name: r, query: "print Odd = '${MARKUP}'", every: 500ms, actions: [stray, odd] }]
actions: { stray: { mqtt: { topic: plant/stray } }, odd: { mqtt: { topic: plant/odd } } }
sources:
  - { name: near, mqtt: { topic: plant/odd }, table: T }
  - { name: far, mqtt: { topic: t, url: "mqtt://127.0.0.1:${(hangsUp.address() as AddressInfo).port}" }, table: T }
`;
  const policy = `.create table U (C: real)
.alter table U policy update '[{"IsEnabled": true, "Source": "T", "Query": "T | where array_length(repeat(1, iff(C > 100, 2000000, 1))) == 1 | project C"}]'`;
  const { page, open, path, post, ingest, showsAsText } = await plant(settings, `${SCHEMA}\n${policy}`);
  await ingest({ C: 200 });
  appendFileSync(path(), 'nonsense: 1\n');
  await post('/api/reload', {});
  await open('pipeline');
  const problems = region(page, 'Problems');
  for (const cause of [/The broker .*'far'/, /policy.*over the limit/, /not reloaded.*nonsense/])
    await problems.getByRole('row', { name: new RegExp(`^\\d+ s .*${cause.source}`) }).waitFor();
  expect(await page.content()).not.toContain('(address)');
  await page.locator('.node.bad', { hasText: 'far' }).waitFor();
  await page.locator('.node.policy.bad').waitFor();
  await ingest({ C: 1 });
  await page.locator('.node.policy.warn', { hasText: /Error \d+ s ago/ }).click();
  await page.getByText(/Last error, \d+ s ago: .*over the limit/).waitFor();
  await button(page, 'Close').click();
  const misfits = region(page, 'Messages that did not fit');
  await misfits.getByRole('row', { name: /^\d+ s ago near → T plant\/odd .*column/ }).waitFor();
  await page.locator('.node', { hasText: /^source.*near/ }).press('Enter');
  await showsAsText(region(page, 'Latest messages'));
  await page.keyboard.press('Escape');

  await button(page, 'Suggest a source').click();
  appendFileSync(path('schema.kql'), `\n\n${await page.getByLabel('Add to a .kql file').inputValue()}`);
  writeFileSync(
    path(),
    settings + (await page.getByLabel('Add to the sources').inputValue()).replace('sources:\n', ''),
  );
  await button(page.getByRole('dialog'), 'Reload the project').click();
  await page.locator('.node.table', { hasText: /Stray[1-9]\d* row/ }).waitFor();
  await soon(() => page.getByText(/not reloaded|Unmatched topics/).count()).toBe(0);
});
