// V8 compiles a function when it is first called, and a code cache holds those that have been compiled so far. So the
// binary's cache is taken from a server that has started, which spares every start a third of its time.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const LONGEST_RUN_MILLISECONDS = 120_000;

/** Runs the program in the current folder, leaves its cache there, and stops a server as soon as it is ready. */
const RUNNER = `
const { readFileSync, writeFileSync } = require('node:fs');
const script = new (require('node:vm').Script)(readFileSync('program.js', 'latin1'));
// A cache suits only the flags under which it was taken, and the binary reads it before it sets any.
require('node:v8').setFlagsFromString = () => {};
const write = process.stderr.write.bind(process.stderr);
process.stderr.write = (text) => {
  if (!String(text).includes('ready on')) return write(text);
  writeFileSync('program.cache', script.createCachedData());
  process.exit();
};
script.runInThisContext()({}, {}, require);
`;

/** The code cache of the bundled program, after it has served the project of `init`. It works in `folder`. */
export function warmCodeCache(program: string, folder: string): Buffer {
  writeFileSync(join(folder, 'program.js'), program);
  writeFileSync(join(folder, 'runner.cjs'), RUNNER);
  const run = (...words: string[]): void => {
    execFileSync(process.execPath, ['runner.cjs', ...words], {
      cwd: folder,
      env: { ...process.env, NODE_OPTIONS: '' },
      stdio: 'pipe',
      timeout: LONGEST_RUN_MILLISECONDS,
    });
  };
  run('init', 'project');
  run('serve', 'project', '--http', '127.0.0.1:0', '--mqtt', '127.0.0.1:0');
  return readFileSync(join(folder, 'program.cache'));
}
