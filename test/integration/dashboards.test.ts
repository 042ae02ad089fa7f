import type { Page } from 'playwright-core';
import { expect, it } from 'vitest';
import { folderWith } from '../support/cli.js';
import { region, soon, useBrowser } from '../support/console-page.js';

const CONFIG = `
dashboards:
  - title: Plant
    timeRange: 30m
    parameters:
      - { name: _site, label: Site, query: Readings | distinct Site | sort by Site asc }
      - { name: _devices, label: Devices, multiple: true, query: Readings | where Site == _site | distinct Device }
      - { name: _above, label: Above, type: long, all: true, values: [{ value: 15, label: Warm }, 25] }
      - { name: _note, label: Note }
    baseQueries:
      Chosen: |
        Readings
        | where Timestamp between (_startTime .. _endTime) and Site == _site
        | where (isempty(_devices) or Device in (_devices)) and (isnull(_above) or Celsius > _above); // the end
    pages:
      - title: Now
        tiles:
          - { title: Count, query: Chosen | count, width: 3, height: 1 }
          - { title: Echo, query: print _note, width: 3, height: 1 }
          - { title: Hottest, visual: multistat, unit: °C, height: 1, query: Chosen | summarize max(Celsius) by Device | sort by Device asc }
          - title: Spikes
            width: 12
            query: |
              range X from 1 to 60 step 1
              | make-series Level = sum(iff(X == 40, 90, X % 3)) on At = datetime(2025-01-01) + X * 1m step 1m
              | extend (Flags, Score, Usual) = series_decompose_anomalies(Level, 3)
              | render anomalychart with (anomalycolumns = Flags, ycolumns = Level)
      - title: Notes
        tiles:
          - title: Read me
            markdown: |
              # Shift &amp; handover
              - **Call** [the desk](https://desk.example/), not [this](javascript:alert(1))
              - ![A plan](https://desk.example/plan.png) <img src=x onerror=alert(1)>

              <script>alert(1)</script>
  - title: Office
    draft: true
    parameters: [{ name: _sites, multiple: true, all: values, query: Readings | distinct Site }]
    tiles:
      - { title: Rows, query: Readings | where Site in (_sites) | count }
      - { title: Later, query: 'Missing | where Site == "' }
savedQueries:
  - { title: Per site, query: Readings | summarize Rows = count() by Site }
`;
const SCHEMA = `
.create function Readings() {
  datatable(Age:timespan, Site:string, Device:string, Celsius:long)
    [1m, "north", "a", 10, 2m, "north", 'b", "a', 20, 3m, "north", "c", 30, 2h, "north", "a", 40, 1m, "south", "z", 50]
  | extend Timestamp = now() - Age
}`;

const { serve, visit } = useBrowser();

async function open(address = '') {
  const { url } = await serve(folderWith({ 'edgehouse.yaml': CONFIG, 'schema.kql': SCHEMA }));
  return visit(`${url}/${address}`);
}

function shown(page: Page, tile: string) {
  return soon(() => region(page, tile).locator('strong').allInnerTexts());
}

it('binds what the pickers choose, and keeps it in the address', async () => {
  const page = await open();
  await shown(page, 'Count').toEqual(['3']);
  await shown(page, 'Hottest').toEqual(['10', '20', '30']);
  await page.getByText('Marked: 1 anomalous point.').waitFor();
  await page.getByLabel('Time range').selectOption('Last 3 hours');
  await shown(page, 'Count').toEqual(['4']);
  await page.getByLabel('Above').selectOption('Warm');
  await shown(page, 'Count').toEqual(['3']);
  await page.getByLabel('Choose Devices').click();
  await page.getByLabel('b", "a').click();
  await shown(page, 'Hottest').toEqual(['20']);
  const note = '"; print 1 // \\ &p-_site=south';
  await page.getByLabel('Note').pressSequentially(note);
  await page.keyboard.press('Enter');
  await shown(page, 'Echo').toEqual([note]);
  await page.reload();
  await shown(page, 'Echo').toEqual([note]);
  await shown(page, 'Hottest').toEqual(['20']);
  await page.getByLabel('Open the query of Hottest').click();
  await expect.poll(() => page.getByRole('cell').allInnerTexts(), { timeout: 20_000 }).toEqual(['b", "a', '20']);
});

it('asks again for choices that depend on another, and takes a range of two times', async () => {
  const page = await open('#/dashboard?p-_site=south');
  await shown(page, 'Hottest').toEqual(['50']);
  await page.getByLabel('Choose Devices').click();
  await page.getByLabel('z', { exact: true }).waitFor();
  await page.getByLabel('Site').selectOption('north');
  await page.getByLabel('Choose Devices').press('Escape');
  await page.getByLabel('Choose Devices').click();
  await page.getByLabel('c', { exact: true }).waitFor();
  await page.getByLabel('Time range').selectOption('Between…');
  await page.getByLabel('From', { exact: true }).fill('2001-01-01T00:00');
  await page.keyboard.press('Enter');
  await shown(page, 'Count').toEqual(['4']);
});

it('shows Markdown without its markup, scripts or images, and lists dashboards and saved queries', async () => {
  const page = await open();
  await page.getByRole('link', { name: 'Notes' }).click();
  const tile = page.getByRole('region', { name: 'Read me' });
  await tile.getByRole('heading', { name: 'Shift & handover' }).waitFor();
  expect(await tile.getByRole('link').allInnerTexts()).toEqual(['the desk', 'A plan']);
  expect(await tile.locator('img, script').count()).toBe(0);
  expect(await tile.innerText()).toContain('<script>alert(1)</script>');
  expect(await page.getByLabel('Time range').count()).toBe(0);
  await page.getByRole('combobox', { name: 'Dashboard' }).selectOption('Office');
  await shown(page, 'Rows').toEqual(['5']);
  await page.getByText('This string is not closed').waitFor();
  await page.getByRole('link', { name: 'Query', exact: true }).click();
  await page.getByRole('button', { name: 'Per site' }).click();
  await expect.poll(() => page.getByLabel('KQL query').innerText()).toBe('Readings | summarize Rows = count() by Site');
});

it("keeps a lone tile to its size, and the names of a narrow tile's pie readable", async () => {
  const query = 'range N from 1 to 3 step 1 | project Name = strcat("Northern hall ", N), N | render piechart';
  const settings = `dashboards: [{ title: Imported, columns: 24, tiles: [{ title: Pie, width: 6, height: 5, query: '${query}' }] }]`;
  const page = await visit((await serve(folderWith({ 'edgehouse.yaml': settings }))).url);
  const name = await region(page, 'Pie').getByText('Northern hall 1').boundingBox();
  expect(name?.width).toBeGreaterThan(80);
  expect(name?.height).toBeLessThan(25);
  expect((await region(page, 'Pie').boundingBox())?.height).toBeLessThan(450);
});
