import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { buildProgram, isFirefox, launchBrowser, openPage, startProgram } from './browser.js';
import { type Files, writeFiles } from './cli.js';

/** One browser and one build of the program for all the tests of a file. */
export function useBrowser() {
  let program: ReturnType<typeof buildProgram>;
  let downloads: string;
  const shared = {
    browser: undefined as unknown as Browser,
    start: (command: string[], directory: string, http?: string) => startProgram(program.cli, command, directory, http),
    /** Serves a project until the test ends. */
    async serve(directory: string, { flags = ['--memory'], http = '127.0.0.1:0' } = {}) {
      const server = await shared.start(['serve', ...flags], directory, http);
      onTestFinished(() => server.stop());
      return server;
    },
    /** The test fails if the page has any fault. */
    async visit(url: string, options?: BrowserContextOptions) {
      const { page, faults } = await openPage(shared.browser, url, options);
      onTestFinished(async () => {
        await page.close();
        expect(faults).toEqual([]);
      });
      return page;
    },
    /** Presses the button of a format, and gives the path of the file. */
    async downloaded(page: Page, format: string) {
      const press = () => button(page, format).click();
      if (!isFirefox) return (await Promise.all([page.waitForEvent('download'), press()]))[0].path();
      const earlier = readdirSync(downloads);
      const added = () => readdirSync(downloads).filter((name) => !earlier.includes(name));
      await press();
      await soon(() =>
        added().map((name) => !name.endsWith('.part') && statSync(join(downloads, name)).size > 0),
      ).toEqual([true]);
      return join(downloads, added()[0]);
    },
  };
  beforeAll(async () => {
    program = buildProgram();
    downloads = mkdtempSync(join(tmpdir(), 'edgehouse-downloads-'));
    shared.browser = await launchBrowser(downloads);
  });
  afterAll(async () => {
    await shared.browser?.close();
    program?.remove();
    if (downloads) rmSync(downloads, { recursive: true, force: true });
  });
  return shared;
}

/** The same, with one served project. */
export function useConsole(files: Files) {
  const rig = useBrowser();
  let server: Awaited<ReturnType<typeof startProgram>>;
  const shared = {
    url: '',
    directory: '',
    downloaded: rig.downloaded,
    newContext: () => rig.browser.newContext(),
    visit: (address: string, options?: BrowserContextOptions): Promise<Page> =>
      rig.visit(new URL(address, shared.url).href, options),
    async rows(csl: string) {
      const reply = await fetch(`${shared.url}/v1/rest/query`, { method: 'POST', body: JSON.stringify({ csl }) });
      return (await reply.json()).Tables[0].Rows;
    },
  };
  beforeAll(async () => {
    shared.directory = mkdtempSync(join(tmpdir(), 'edgehouse-'));
    writeFiles(shared.directory, files);
    server = await rig.start(['serve', '--memory'], shared.directory);
    shared.url = server.url;
  });
  afterAll(async () => {
    await server?.stop();
    if (shared.directory) rmSync(shared.directory, { recursive: true });
  });
  return shared;
}

export function soon<T>(read: () => Promise<T> | T) {
  return expect.poll(read, { timeout: 30_000, interval: 100 });
}

export function button(within: Page | Locator, name: string) {
  return within.getByRole('button', { name, exact: true });
}

export function region(page: Page, name: string) {
  return page.getByRole('region', { name, exact: true });
}

/** Firefox's driver sends a double click as two single ones, so there the second is made by hand. */
export async function slowDoubleClick(target: Locator, delay: number) {
  if (!isFirefox) return target.dblclick({ delay });
  await target.click();
  await target.page().waitForTimeout(2 * delay);
  await target.dispatchEvent('click', { detail: 2 });
}

/** Puts a text in the place of the editor's. */
export async function write(page: Page, text: string) {
  await page.getByLabel('KQL query').press('ControlOrMeta+A');
  await page.keyboard.press('Delete');
  await page.keyboard.insertText(text);
}

export async function run(page: Page, text: string) {
  await write(page, text);
  await page.keyboard.press('ControlOrMeta+Enter');
}
