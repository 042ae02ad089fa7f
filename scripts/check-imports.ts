import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

/** A file may import from its own layer and from those before it. */
const layers = [
  'core',
  'values',
  'columns',
  'formats',
  'parser',
  'engine/plan',
  'engine/codegen',
  'engine/functions',
  'engine/operators',
  'engine/binder',
  'engine',
  'engine/database',
  'engine/commands',
  'rules',
  'health',
  'settings',
  'storage',
  'runtime',
  'connector',
  'sources',
  'actions',
  'forward',
  'references',
  'net',
  'project',
  'library',
  'index',
  'server',
  'gateway',
  'cli',
  'console',
];

/** The grammar is recursive, and so are the types of its syntax tree and the binder that walks it. */
const MAY_HAVE_CYCLES = /^(?:parser\/ast|engine\/binder)\//;

const root = join(import.meta.dirname, '..', 'src');

function layerOf(file: string): string {
  const [layer] = layers.filter((name) => file.startsWith(name)).sort((left, right) => right.length - left.length);
  if (layer === undefined) throw new Error(`${file} is in no layer. Add its folder to scripts/check-imports.ts.`);
  return layer;
}

/** The files that each file imports, types included, by their paths in src. */
function readImports(): Map<string, string[]> {
  const names = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((name) => /\.[cm]?tsx?$/.test(name));
  const bare = (path: string): string => path.replaceAll(sep, '/').replace(/\.[cm]?[jt]sx?$/, '');
  return new Map(
    names.map((name) => {
      const imports = readFileSync(join(root, name), 'utf8').matchAll(/(?:from |import\(|import )'(\.[^']+)'/g);
      return [bare(name), Array.from(imports, ([, specifier]) => bare(join(dirname(name), specifier)))];
    }),
  );
}

const imports = readImports();
const mistakes: string[] = [];
const finished = new Set<string>();

function visit(file: string, importers: readonly string[]): void {
  if (importers.includes(file)) {
    const cycle = [...importers.slice(importers.indexOf(file)), file];
    if (!MAY_HAVE_CYCLES.test(file)) mistakes.push(`These files import one another: ${cycle.join(' → ')}.`);
  } else if (!finished.has(file)) {
    for (const other of new Set(imports.get(file))) {
      const [own, theirs] = [layerOf(file), layerOf(other)];
      if (layers.indexOf(theirs) <= layers.indexOf(own)) visit(other, [...importers, file]);
      else mistakes.push(`src/${file} imports src/${other}, but ${own} comes before ${theirs}.`);
    }
    finished.add(file);
  }
}

for (const file of imports.keys()) visit(file, []);
for (const mistake of mistakes) console.error(mistake);
console.log(`Checked the imports of ${imports.size} files: ${mistakes.length} point the wrong way or close a cycle.`);
process.exitCode = mistakes.length > 0 ? 1 : 0;
