// Compiles each file in wasm/ into a source file, so that tests, the package and the binary all get it by an import.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileString } from 'assemblyscript/asc';

const MODULES = [
  { source: 'wasm/pack-json.ts', target: 'src/formats/json/pack-binary.ts', name: 'packerBinary', usesSimd: false },
  { source: 'wasm/sieve.ts', target: 'src/columns/sieve-binary.ts', name: 'sieveBinary', usesSimd: true },
];

const root = join(import.meta.dirname, '..');
for (const { source, target, name, usesSimd } of MODULES) {
  const { binary, error, stderr } = await compileString(
    { 'host.ts': readFileSync(join(root, source), 'utf8') },
    {
      optimizeLevel: 3,
      shrinkLevel: 0,
      runtime: 'stub',
      importMemory: true,
      noAssert: true,
      ...(usesSimd && { enable: ['simd'] }),
    },
  );
  if (error || !binary) throw new Error(String(stderr));

  const lines = Buffer.from(binary)
    .toString('base64')
    .match(/.{1,116}/g);
  const text = `// Written by scripts/wasm.ts from ${source}, as base64.
export const ${name} = \`\n${lines?.join('\n')}\`;\n`;

  const path = join(root, target);
  if (!process.argv.includes('--check')) {
    writeFileSync(path, text);
  } else if (!existsSync(path) || readFileSync(path, 'utf8') !== text) {
    console.error(`${target} is stale. Run: npx tsx scripts/wasm.ts`);
    process.exitCode = 1;
  }
}
