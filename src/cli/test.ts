import { invalid } from '../core/errors.js';
import { loadProject } from '../project/load.js';
import { loadTests } from '../project/testing/cases.js';
import { runTest } from '../project/testing/run.js';
import { checkReferences } from '../references/check.js';
import { counted } from './grid.js';
import { projectFolder } from './project-folder.js';
import { printable, styled } from './terminal.js';

function detailLine(line: string): string {
  const text = `      ${printable(line)}`;
  if (line.startsWith('- ')) return styled('red', text, process.stdout);
  return line.startsWith('+ ') ? styled('green', text, process.stdout) : text;
}

export async function testCommand(directory: string, { only = '' }: { readonly only?: string }): Promise<void> {
  const files = projectFolder(directory);
  const project = loadProject(files, { isOffline: true });
  const tests = loadTests(files).filter(({ name }) => name.includes(only));
  if (tests.length === 0) {
    throw invalid(
      only
        ? `No test has '${only}' in its name.`
        : "The project has no tests. Put them in YAML files in its folder 'tests'.",
    );
  }
  const { stdout } = process;
  let failures = 0;
  for (const test of tests) {
    const failure = await runTest(project, test, { checks: [checkReferences] });
    const verdict = failure ? styled('red', 'FAIL', stdout) : styled('green', 'ok  ', stdout);
    stdout.write(
      `${[`${verdict}  ${printable(test.name)}`, ...(failure?.split('\n').map(detailLine) ?? [])].join('\n')}\n`,
    );
    if (failure) failures++;
  }
  if (failures > 0) throw invalid(`${failures} of ${counted(tests.length, 'test')} failed.`);
  stdout.write(`${counted(tests.length, 'test')} passed.\n`);
}
