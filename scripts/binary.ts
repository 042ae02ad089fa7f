import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { warmCodeCache } from './binary-cache.js';
import { bundleParts } from './binary-parts.js';

const { inject } = createRequire(import.meta.url)('postject') as {
  inject(file: string, resource: string, data: Buffer, options: object): Promise<void>;
};

const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
const WINDOWS_MAGIC = 0x5a4d;
const MACOS_MAGIC = 0xfacf;

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

/** It may be for another platform, so it is read and never run. */
function readNode(path: string): Buffer {
  if (!existsSync(path)) fail(`There is no file ${path}.`);
  const bytes = readFileSync(path);
  if (!bytes.includes(FUSE)) fail(`${path} is not a self-contained Node. Name one from nodejs.org with --node.`);
  if (!bytes.includes(`${process.version}\0`))
    fail(`${path} is not Node ${process.version}. Run this build with the same version of Node as that file.`);
  return bytes;
}

/** A code cache suits only the Node that made it. For another it is left empty, and V8 passes over it. */
async function makeBlob(folder: string, isForThisNode: boolean): Promise<Buffer> {
  const parts = await bundleParts();
  const codeCache = isForThisNode ? warmCodeCache(parts.get('edgehouse') ?? '', folder) : undefined;
  const assets: Record<string, string> = {};
  for (const [name, content] of [...parts, ['code-cache', codeCache ?? ''] as const]) {
    assets[name] = encodeURIComponent(name);
    writeFileSync(join(folder, assets[name]), gzipSync(content, { level: 9 }));
  }
  writeFileSync(join(folder, 'launcher.cjs'), readFileSync('scripts/binary-launcher.cjs'));
  const settings = { main: 'launcher.cjs', output: 'blob', disableExperimentalSEAWarning: true, assets };
  writeFileSync(join(folder, 'sea.json'), JSON.stringify(settings));
  execFileSync(process.execPath, ['--experimental-sea-config', 'sea.json'], { cwd: folder, stdio: 'pipe' });
  return readFileSync(join(folder, 'blob'));
}

const { values } = parseArgs({ options: { node: { type: 'string' }, out: { type: 'string' } } });
const node = readNode(values.node ?? process.execPath);
const magic = node.readUInt16LE();
const out = values.out ?? `build/edgehouse${magic === WINDOWS_MAGIC ? '.exe' : ''}`;

mkdirSync(dirname(out), { recursive: true });
// The file is finished elsewhere and renamed, so that an older one that is running is not disturbed.
const folder = mkdtempSync(`${out}-`);
try {
  const blob = await makeBlob(folder, values.node === undefined);
  const draft = join(folder, 'draft');
  writeFileSync(draft, node);
  await inject(draft, 'NODE_SEA_BLOB', blob, { sentinelFuse: FUSE, machoSegmentName: 'NODE_SEA' });
  // Linux may cache a file that was written in one piece in huge blocks, which then count whole as the process's
  // memory. A copy is cached as an installed file is.
  const copy = join(folder, 'copy');
  copyFileSync(draft, copy);
  chmodSync(copy, 0o755);
  renameSync(copy, out);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
console.log(`Wrote ${out}.`);
if (magic === MACOS_MAGIC) console.log(`macOS runs it only once it is signed: codesign --force --sign - ${out}`);
