import { once } from 'node:events';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import type { Locator, Page } from 'playwright-core';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { folderWith } from '../support/cli.js';
import { button, region, slowDoubleClick, soon, useBrowser } from '../support/console-page.js';

const MARKUP = '<img src=x onerror=alert(1)><b id=made>';
const SCHEMA = '.create table T (At: datetime, Device: string, C: real)';
const rule = (name: string, more: string) =>
  `  - { name: ${name}, table: T, splitColumn: Device, property: C, ${more} }\n`;

const { serve, visit } = useBrowser();
const dialog = (page: Page, name: string) => page.getByRole('dialog', { name, exact: true });

/** The test fails if the page has any fault, or has made an element of anyone's text. */
async function plant(settings: string, schema = SCHEMA, flags = ['--memory']) {
  const directory = folderWith({ 'schema.kql': schema, 'edgehouse.yaml': settings });
  const server = await serve(directory, { flags });
  const page = await visit(`${server.url}/assets/licences.txt`, { timezoneId: 'UTC' });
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

async function hook(status: () => number, bodies: string[] = []) {
  const server = createServer(async (request, response) => {
    bodies.push(await textOf(request));
    response.writeHead(status()).end();
  });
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
  await slowDoubleClick(button(alarms, 'Acknowledge').first(), 150);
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
  await open(`rules?${new URLSearchParams({ name: 'warm', object: MARKUP })}`);
  for (const part of ['History', 'Objects', 'Alerts of this rule']) await showsAsText(region(page, part));
});

it('works through alarms with the keyboard alone, and never loses its place', async () => {
  const { page, open, ingest } = await plant(`rules:\n${rule('hot', 'when: { isAbove: 80 }')}`);
  await ingest(Array.from({ length: 120 }, (_, index) => ({ Device: `unit-${index}`, C: 90 })));
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const focused = () => page.locator(':focus').allInnerTexts();
  await open('alarms');
  await button(page, 'Acknowledge').first().focus();
  await press('ArrowDown', 'Enter');
  await soon(focused).toEqual([expect.stringMatching(/^\s*unit-2\s/)]);
  await press('End', 'Tab', 'Tab', 'Tab', 'Tab', 'Tab');
  for (const range of ['51–100', '101–120']) {
    expect(await focused()).toEqual(['Next']);
    await press('Enter');
    await page.getByText(range).waitFor();
  }
  await page.getByRole('row', { name: /unit-1 hot .* acknowledged/ }).waitFor();
  await open('alerts');
  await button(page, 'Older').press('Enter');
  await page.getByText('Page 2').waitFor();
  await press('Shift+Tab', 'Enter');
  await page.getByText('Page 1').waitFor();
  expect(await focused()).toEqual(['Newer']);
});

it('silences an alarm that flaps, though it recovers while the question is open', async () => {
  const { page, open, ingest } = await plant(`rules:\n${rule('hot', 'when: { isAbove: 80 }')}`);
  await ingest({ Device: 'flapper', C: 90 });
  await open('alarms');
  await button(page, 'Silence…').click();
  await ingest({ Device: 'flapper', C: 0 });
  await page.getByText('Nothing is in alarm').waitFor();
  await button(dialog(page, 'Silence flapper'), 'Silence').click();
  await region(page, 'Silences').getByText('flapper').waitFor();
});

it("adds actions with their own body, payload and expiry, and a rule on a view's windows", async () => {
  const view = '.create materialized-view Minutes on table T { T | summarize C = max(C) by Device, bin(At, 1m) }';
  const { page, open, path, ingest } = await plant('', `${SCHEMA}\n${view}`);
  const bodies: string[] = [];
  const fill = async (form: Locator, values: Record<string, string>) => {
    for (const [label, value] of Object.entries(values))
      await form.getByRole('textbox', { name: label, exact: true }).fill(value);
  };
  await ingest([85, 1].map((C, minute) => ({ At: `2020-01-01T00:0${minute}:00Z`, Device: 'a', C })));
  await open('rules');
  await button(page, 'Set alert').click();
  const [form, action] = [dialog(page, 'Set alert'), dialog(page, 'Add an action')];
  await form.getByLabel(/^Table/).selectOption('Minutes');
  await form.getByLabel('When', { exact: true }).fill('C');
  await form.getByLabel(/^Condition/).selectOption('isAbove');
  await fill(form, { Name: 'hot', Value: '80' });
  await region(page, 'Preview').getByText('1 alert', { exact: true }).waitFor();

  await button(form, 'Add an action…').click();
  await button(action, 'MQTT').click();
  await fill(action, { Name: 'cut', Topic: 'cmnd/power', Payload: 'OFF', 'Send no later than': 'soon' });
  await button(action, 'Save action').click();
  await action.getByText('Send no later than: Write a duration').waitFor();
  await fill(action, { 'Payload when it recovers': 'ON', 'Send no later than': '30s' });
  await button(action, 'Save action').click();
  await action.waitFor({ state: 'detached' });
  expect(parse(readFileSync(path(), 'utf8')).actions.cut).toEqual({
    mqtt: { topic: 'cmnd/power', payload: 'OFF', resolvedPayload: 'ON', expiry: '30s' },
  });
  await button(form, 'Add an action…').click();
  await fill(action, { Name: 'chat', URL: await hook(() => 200, bodies), Body: '{"text": "{rule}"}' });
  await button(action, 'Save action').click();
  await action.waitFor({ state: 'detached' });
  await button(page, 'Save rule').click();
  await button(page, 'Send a test').click();
  await soon(() => bodies.map((body) => JSON.parse(body))).toEqual([{ text: 'hot' }]);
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
  // The receiver is back just as the button is pressed. Any later, and the test would wait out a growing backoff.
  await page.route(/deliveries\/retry/, (route) => {
    status = 200;
    return route.continue();
  });
  const retried = page.waitForResponse(/deliveries\/retry/);
  await button(page, 'Retry all').click();
  expect((await retried).status()).toBe(200);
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

it('shows on the Pipeline page a disk that is filling, and a misspelt field beside ones that fit', async () => {
  const { page, open, post, ingest } = await plant('disk: 16MB\n', `${SCHEMA}\n.create table Filler (X: string)`, []);
  await ingest({ At: new Date(), Device: 'a', celsius: 1 });
  await open('pipeline');
  await region(page, 'Messages that did not fit')
    .getByText(/'C'.*"celsius"/)
    .waitFor();
  await region(page, 'Disk').getByText('The data takes under 1 MB, and 16 MB is free.').waitFor();
  const csl = '.set-or-append Filler <| range N from 1 to 20000 step 1 | project X = strcat(new_guid(), new_guid())';
  await soon(async () => (await post('/v1/rest/mgmt', { csl })).status).toBe(503);
  await region(page, 'Problems')
    .getByRole('row', { name: /^\d+ s The data folder .* Raise `disk`/ })
    .first()
    .waitFor();
  await page.locator('.disk.bad', { hasText: /The data takes \d+ MB/ }).waitFor();
});
