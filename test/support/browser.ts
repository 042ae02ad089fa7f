import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, firefox } from 'playwright-core';
import { findProgram } from './programs.js';

const ROOT = join(import.meta.dirname, '..', '..');
const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const isFirefox = process.env.TEST_BROWSER === 'firefox';

/** Firefox saves to the folder `downloads`, since its driver reports none. */
export function launchBrowser(downloads: string) {
  if (!isFirefox) return chromium.launch({ executablePath: findProgram('chromium'), args: OFFLINE_FLAGS });
  const firefoxUserPrefs = { 'browser.download.folderList': 2, 'browser.download.dir': downloads };
  return firefox.launch({
    channel: 'moz-firefox',
    executablePath: findProgram('firefox-esr'),
    downloadsPath: downloads,
    firefoxUserPrefs,
  });
}

/** A page whose `faults` gather every script error, breach of the security policy and request to another host. */
export async function openPage(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  const faults: string[] = [];
  page.setDefaultTimeout(20_000);
  // Firefox reports a connection that is refused or cut as if a script had thrown it.
  const isOfNetwork = /^Firefox can’t establish|^The connection to .* was interrupted/;
  page.on('pageerror', (error) => isOfNetwork.test(error.message) || faults.push(error.stack ?? error.message));
  page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  await page.goto(url);
  return { page, faults };
}

/** Builds the program, console and all, into a folder of its own from which it can find its dependencies. */
export function buildProgram() {
  const cache = join(ROOT, 'node_modules', '.cache');
  mkdirSync(cache, { recursive: true });
  const outdir = mkdtempSync(join(cache, 'edgehouse-'));
  execFileSync(process.execPath, ['--import', 'tsx', 'scripts/build.ts', '--outdir', outdir], { cwd: ROOT });
  return { cli: join(outdir, 'cli.js'), remove: () => rmSync(outdir, { recursive: true, force: true }) };
}

/** Runs `demo` or `serve` on loopback, and resolves once it has said where it listens. */
export async function startProgram(cli: string, command: string[], cwd: string, http = '127.0.0.1:0') {
  const addresses = ['--http', http, '--mqtt', '127.0.0.1:0'];
  const child = spawn(process.execPath, [cli, ...command, ...addresses], { cwd, stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  let output = '';
  const url = await new Promise<string>((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      output = `${output}${chunk}`.slice(-4096);
      const [found] = /http:\/\/127\.0\.0\.1:\d+/.exec(output) ?? [];
      if (found) resolve(found);
    });
    closed.then(() => reject(new Error(`Edgehouse did not start:\n${output}`)), reject);
  });
  return {
    url,
    async stop() {
      child.kill();
      await closed;
    },
  };
}
