import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { codeBlocksOf } from '../support/markdown.js';
import { expectDemoToRun, outputOf, ROOT } from '../support/shipped.js';

const QUIETLY = ['--prefer-offline', '--no-audit', '--no-fund'];

/** Without what `npm run` adds, which would lead back to this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
);
env.PATH = env.PATH?.replace(/[^:]*node_modules\/\.bin:/g, '');

const CONSUMER = `${codeBlocksOf('library.md')
  .flatMap(({ language, code }) => (language === 'ts' ? code : []))
  .join('\n')}
// @ts-expect-error The keys of a rule are typed, and not merely any.
export const misspelt: import('edgehouse').RuleDefinition['when'] = { above: 1 };
`;

/** The working tree's files, with nothing installed or built. */
async function freshCopy() {
  const cwd = folderWith();
  const listed = await outputOf('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
  for (const name of listed.split('\0')) {
    if (name && existsSync(join(ROOT, name))) cpSync(join(ROOT, name), join(cwd, name));
  }
  return cwd;
}

async function tarball() {
  const cwd = await freshCopy();
  await outputOf('npm', ['ci', '--ignore-scripts', ...QUIETLY], { cwd, env });
  const output = await outputOf('npm', ['pack', '--ignore-scripts=false'], { cwd, env });
  return join(cwd, output.trim().split('\n').at(-1) ?? '');
}

async function gitUrl() {
  const cwd = await freshCopy();
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const words of [['init'], ['add', '.'], [...author, 'commit', '--quiet', '--message', 'Copy']])
    await outputOf('git', words, { cwd });
  return `git+${pathToFileURL(cwd)}`;
}

test.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s, the demo runs and the library has its types', { timeout: 600_000 }, async (_, source) => {
  const cwd = folderWith({ 'package.json': '{"type": "module"}', 'consumer.ts': CONSUMER });
  const place = { cwd, env };
  await outputOf('npm', ['install', await source(), ...QUIETLY], place);
  expect(readFileSync(join(cwd, 'node_modules/edgehouse/dist/licences.txt'), 'utf8')).toContain('===== yaml ');

  await expectDemoToRun(join(cwd, 'node_modules', '.bin', 'edgehouse'), place);

  const strictly = [
    '--strict',
    '--exactOptionalPropertyTypes',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    'consumer.ts',
  ];
  await outputOf(join(ROOT, 'node_modules', '.bin', 'tsc'), strictly, place);
  expect(await outputOf(process.execPath, ['consumer.js'], place)).toContain('oven is at 85.5');
});
