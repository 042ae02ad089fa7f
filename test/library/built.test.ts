import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { transformSync } from 'esbuild';
import { beforeAll, expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { codeBlocksOf } from '../support/markdown.js';
import { outputOf, ROOT } from '../support/shipped.js';

beforeAll(async () => {
  await outputOf(process.execPath, ['scripts/ensure.mjs', 'build'], { cwd: ROOT });
}, 180_000);

/** Runs a program that has the built package as a dependency. */
function run(program: string, files = {}) {
  const cwd = folderWith({ ...files, 'program.mjs': program });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules', 'edgehouse'), 'junction');
  return outputOf(process.execPath, ['program.mjs'], { cwd, env: { NO_COLOR: '1' } });
}

test('the examples of docs/library.md print what the page says', async () => {
  const blocksOf = (wanted: string) =>
    codeBlocksOf('library.md')
      .flatMap(({ language, code }) => (language === wanted ? code : []))
      .join('');
  expect(await run(transformSync(blocksOf('ts'), { loader: 'ts' }).code)).toBe(blocksOf('text'));
});

test('importing and using it loads no network module and no dependency, and leaves nothing open', async () => {
  const output = await run(
    `
    import { createRequire, register } from 'node:module';
    register('./refuse-packages.mjs', import.meta.url);
    const before = new Set(process.moduleLoadList);
    const { Edgehouse } = await import('edgehouse');
    const edgehouse = await Edgehouse.open();
    await edgehouse.execute('.create table T (A: long)');
    await edgehouse.ingestMessages('T', ['{"A": 1}']);
    await edgehouse.query('T | count');
    console.log(JSON.stringify({
      sockets: process.getActiveResourcesInfo().filter((kind) => /TCP|UDP/.test(kind)),
      network: process.moduleLoadList.filter((name) => !before.has(name) && / (net|tls|dgram|dns|http[s2]?)$|undici/.test(name)),
      required: Object.keys(createRequire(import.meta.url).cache),
    }));`,
    {
      'refuse-packages.mjs': `export function resolve(specifier, context, next) {
        if (/^(node:(?!net|tls|dgram|dns|http)|\\.|edgehouse$)/.test(specifier)) return next(specifier, context);
        throw new Error('It imported ' + specifier);
      }`,
    },
  );
  expect(JSON.parse(output)).toEqual({ sockets: [], network: [], required: [] });
});

test("it finds the libraries of KQL's functions", async () => {
  const output = await run(`
    import { Edgehouse } from 'edgehouse';
    const edgehouse = await Edgehouse.open();
    const result = await edgehouse.query('print geo_point_to_h3cell(0, 0, 0), geo_point_to_s2cell(0, 0, 0), parse_xml("<a>b</a>").a');
    console.log(Object.values(result.toObjects()[0]).join());`);
  expect(output).toBe('8075fffffffffff,1,b\n');
});

test("its types compile under a user's strictest settings, with only the packages that it depends on", async () => {
  const examples = codeBlocksOf('library.md').flatMap(({ language, code }) => (language === 'ts' ? code : []));
  const cwd = folderWith({ 'package.json': '{"type": "module"}', 'consumer.ts': examples.join('\n') });
  // A copy, as from a link the compiler would find this checkout's development packages.
  for (const name of ['package.json', 'dist/types'])
    cpSync(join(ROOT, name), join(cwd, 'node_modules/edgehouse', name), { recursive: true });
  for (const name of Object.keys(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).dependencies)) {
    const link = join(cwd, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), link, 'junction');
  }
  const strictly = ['--strict', '--exactOptionalPropertyTypes', '--module', 'nodenext', '--target', 'es2022'];
  const compiler = join(ROOT, 'node_modules/typescript/bin/tsc');
  expect(await outputOf(process.execPath, [compiler, ...strictly, '--noEmit', 'consumer.ts'], { cwd })).toBe('');
}, 180_000);
