// The rule: `dependencies` are exactly the packages that src/ imports outside the console, whether the build bundles
// them or not. So the shipped types and lazy imports find their packages, and an audit without dev packages covers what
// runs on a gateway. The console ships as built files, so its packages are dev ones, with the tools and the tests' own.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_IMPORT =
  /(?:^(?:import|export|\})[^'\n]* from |^import |\bimport\()'(?!\.|node:)((?:@[^/']+\/)?[^/']+)/gm;

const root = join(import.meta.dirname, '..');
const listed = new Set(Object.keys(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).dependencies));
const imported = new Set(
  readdirSync(join(root, 'src'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts') && !/^console[\\/]/.test(name))
    .flatMap((name) => [...readFileSync(join(root, 'src', name), 'utf8').matchAll(PACKAGE_IMPORT)])
    .map(([, name]) => name),
);

const mistakes = [
  ...[...imported].filter((name) => !listed.has(name)).map((name) => `src/ imports ${name}: npm install -P ${name}`),
  ...[...listed]
    .filter((name) => !imported.has(name))
    .map((name) => `src/ does not import ${name}: npm install -D ${name}, or remove it`),
];
for (const mistake of mistakes) console.error(mistake);
console.log(`Checked ${listed.size} dependencies: ${mistakes.length} are in the wrong list.`);
process.exitCode = mistakes.length > 0 ? 1 : 0;
