import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { buildProgram, launchBrowser, openPage, startProgram } from './browser.js';

/** One browser and one served project for all the tests of a file. */
export function useConsole(files: Record<string, string>) {
  let program: ReturnType<typeof buildProgram>;
  let server: Awaited<ReturnType<typeof startProgram>>;
  const shared = {
    browser: undefined as unknown as Browser,
    url: '',
    directory: '',
    /** The test fails if the page has any fault. */
    async visit(address: string, options?: BrowserContextOptions) {
      const { page, faults } = await openPage(shared.browser, new URL(address, shared.url).href, options);
      onTestFinished(async () => {
        await page.close();
        expect(faults).toEqual([]);
      });
      return page;
    },
    async rows(csl: string) {
      const reply = await fetch(`${shared.url}/v1/rest/query`, { method: 'POST', body: JSON.stringify({ csl }) });
      return (await reply.json()).Tables[0].Rows;
    },
  };
  beforeAll(async () => {
    program = buildProgram();
    shared.directory = mkdtempSync(join(tmpdir(), 'edgehouse-'));
    for (const [name, text] of Object.entries(files)) writeFileSync(join(shared.directory, name), text);
    server = await startProgram(program.cli, ['serve', '--memory'], shared.directory);
    shared.url = server.url;
    shared.browser = await launchBrowser();
  });
  afterAll(async () => {
    await shared.browser?.close();
    await server?.stop();
    program?.remove();
    if (shared.directory) rmSync(shared.directory, { recursive: true });
  });
  return shared;
}

export function soon<T>(read: () => Promise<T> | T) {
  return expect.poll(read, { timeout: 30_000, interval: 100 });
}

export function button(page: Page, name: string) {
  return page.getByRole('button', { name, exact: true });
}

export function region(page: Page, name: string) {
  return page.getByRole('region', { name, exact: true });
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
