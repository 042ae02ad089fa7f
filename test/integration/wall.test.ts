import type { Page } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { region, run, soon, useConsole } from '../support/console-page.js';
import { lineTo } from '../support/line.js';

const site = useConsole({
  'edgehouse.yaml': `
dashboards:
  - title: Clock
    tiles:
      - { title: Now, query: print now(), every: 200ms }
      - { markdown: Far down, height: 4 }
      - { markdown: Further, height: 4 }
      - { markdown: The end, height: 4 }
  - title: Figures
    tiles:
      - { title: Nothing, unit: °C, query: print C = 1.0 | where C > 1 | summarize avg(C) }
      - { title: Almost, query: print 0.9996 }
      - { title: Third, query: print todecimal(100) / 3 }
      - { title: List, height: 1, query: range N from 1 to 11 step 1 }
`,
});

const PHONE = { viewport: { width: 375, height: 700 } };
const LONG = 'plant-north/building-7/line-12/compressor-';
const time = (page: Page) => region(page, 'Now').locator('strong').innerText();

describe('a wall display', () => {
  /** Passes what the server sends on `/live` through a function. */
  async function relayed(relay: (connection: number, pass: () => void) => void) {
    const page = await site.visit('#/query');
    let connections = 0;
    await page.routeWebSocket(/live/, (socket) => {
      const connection = connections++;
      socket.connectToServer().onMessage((message) => relay(connection, () => socket.send(message)));
    });
    await page.reload();
    await page.getByRole('link', { name: 'Dashboard' }).click();
    await time(page);
    return page;
  }

  it('notices a silent socket, says how old a tile is, and connects again', async () => {
    let isSilent = false;
    const page = await relayed((connection, pass) => (isSilent && connection === 0) || pass());
    isSilent = true;
    await region(page, 'Now')
      .getByText(/^\d+ s old$/)
      .waitFor();
    await page.getByRole('banner').getByText('Delayed').waitFor();
    const frozen = await time(page);
    await soon(() => time(page)).not.toBe(frozen);
    await page.getByRole('banner').getByText('Live', { exact: true }).waitFor();
    expect(await page.getByText(/ old/).count()).toBe(0);
  });

  it('keeps the age in view on a phone while the whole line is silent', async () => {
    const line = await lineTo(Number(new URL(site.url).port));
    const page = await site.visit(`http://127.0.0.1:${line.port}`, PHONE);
    await time(page);
    await page.getByText('The end').scrollIntoViewIfNeeded();
    line.set('hang');
    const notice = page.getByText(/oldest data here is \d+ s old/);
    await notice.waitFor();
    expect([await page.evaluate(() => scrollY > 0), (await notice.boundingBox())?.y]).toEqual([true, 0]);
    line.set('up');
    await notice.waitFor({ state: 'detached' });
  });

  it('is not slowed by a slow network', async () => {
    let [delay, answers] = [0, 0];
    const page = await relayed((_, pass) => setTimeout(() => [pass(), answers++], delay));
    // Taken for the server's cost, this would put 15 s between two answers.
    [delay, answers] = [600, 0];
    await soon(() => answers).toBeGreaterThan(5);
    expect(await region(page, 'Now').innerText()).not.toContain('every');
  });

  it('shows figures as they are, and says how many rows a list has', async () => {
    const page = await site.visit('#/dashboard?name=Figures');
    await soon(() => page.locator('.headline').allTextContents()).toEqual(['–no value', '0.9996', '33.33']);
    await region(page, 'List').getByText('11 rows').waitFor();
  });
});

describe('a chart', () => {
  async function chart(query: string, options = {}) {
    const page = await site.visit('#/query', options);
    await run(page, query);
    await page.getByRole('figure').waitFor();
    return page;
  }

  /** Whether each fifth of the plot has anything in the colour of a series. */
  function inked(page: Page, series: number) {
    return page.getByRole('figure').evaluate((figure, index) => {
      const swatch = getComputedStyle(figure.querySelectorAll('.legend i')[index]).backgroundColor;
      const colour = swatch.match(/\d+/g)?.map(Number) ?? [];
      const canvas = figure.querySelector('canvas');
      const pen = canvas?.getContext('2d');
      if (!canvas || !pen) return '';
      const width = Math.floor(canvas.width / 5);
      const hasInk = (part: number) =>
        pen
          .getImageData(part * width, 0, width, canvas.height)
          .data.some((_, at, data) => at % 4 === 0 && colour.every((value, by) => Math.abs(data[at + by] - value) < 6));
      return [0, 1, 2, 3, 4].map((part) => (hasInk(part) ? '#' : '.')).join('');
    }, series);
  }

  const MINUTES = 'range N from 0 to 100 step 1 | extend T = datetime(2025-01-01) + N * 1m';

  it.each([
    ['nulls', 'project T, V = iff(N between (30 .. 70), long(null), N)'],
    ['missing rows', 'where N !between (30 .. 70) | project T, V = N'],
  ])('leaves a gap for %s, and names its time zone', async (_, rest) => {
    const page = await chart(`${MINUTES} | ${rest} | render timechart`, { timezoneId: 'Europe/Oslo' });
    await soon(() => inked(page, 0)).toBe('##.##');
    await page.getByText('Time zone: Europe/Oslo').waitFor();
  });

  it('shows a series of one point, and joins a series across the times of another', async () => {
    const page = await chart(`${MINUTES} | project T, S = iff(N == 50, "b", "a"), N | render timechart`);
    await soon(() => inked(page, 1)).toBe('..#..');
    expect(await inked(page, 0)).toBe('#####');
  });

  it('has one measure in a pie, whose names can be read on a phone', async () => {
    const query = `range N from 1 to 2 step 1 | project Name = strcat("${LONG}", N), A = N * 2 - 1, B = 100`;
    const page = await chart(`${query} | render piechart`, PHONE);
    expect(await page.locator('.legend b').allTextContents()).toEqual(['3 · 75.0%', '1 · 25.0%']);
    await page.getByText('Only A is drawn.').waitFor();
    const name = page.getByRole('figure').getByText(`${LONG}1`);
    expect(await name.evaluate((span) => span.scrollWidth <= span.clientWidth && span.clientWidth > 150)).toBe(true);
  });

  it.each([
    ['X: long, Y: long) [10, 1, 9, 2, 100000, 3]', ['9', '10', '100000']],
    ['X: timespan, Y: long) [1d, 1, 2h, 2, 10h, 3]', ['02:00:00', '10:00:00', '1.00:00:00']],
    [`X: string, Y: long) ["${LONG}2", 1, "${LONG}1", 2]`, [`${LONG}2`, `${LONG}1`]],
  ])('has (%s in order, and the keyboard reads each label in full', async (table, labels) => {
    const page = await chart(`datatable(${table} | render columnchart`, PHONE);
    await page.locator('canvas').waitFor();
    for (const label of labels) {
      await page.getByRole('img', { name: /A chart/ }).press('ArrowRight');
      await soon(() => page.locator('.place').innerText()).toBe(label);
    }
  });

  it('gives each of 24 series its own colour', async () => {
    const page = await chart(`${MINUTES} | project T, S = tostring(N % 24), N | render areachart`);
    const colours = await page
      .locator('.legend i')
      .evaluateAll((all) => all.map((i) => getComputedStyle(i).backgroundColor));
    expect(new Set(colours).size).toBe(24);
  });
});
