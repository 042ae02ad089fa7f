// Compiles wasm/pack-json.ts into a source file, so that tests, the package and the binary all get it by an import.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileString } from 'assemblyscript/asc';

const TARGET = 'src/formats/json/pack-binary.ts';

const root = join(import.meta.dirname, '..');
const { binary, error, stderr } = await compileString(
  { 'host.ts': readFileSync(join(root, 'wasm/pack-json.ts'), 'utf8') },
  { optimizeLevel: 3, shrinkLevel: 0, runtime: 'stub', importMemory: true, noAssert: true },
);
if (error || !binary) throw new Error(String(stderr));

const lines = Buffer.from(binary)
  .toString('base64')
  .match(/.{1,116}/g);
const text = `// Written by scripts/wasm.ts from wasm/pack-json.ts, as base64.
export const packerBinary = \`\n${lines?.join('\n')}\`;\n`;

const path = join(root, TARGET);
if (!process.argv.includes('--check')) {
  writeFileSync(path, text);
} else if (!existsSync(path) || readFileSync(path, 'utf8') !== text) {
  console.error(`${TARGET} is stale. Run: npx tsx scripts/wasm.ts`);
  process.exitCode = 1;
}
