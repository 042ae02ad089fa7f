import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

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
  'gateway',
  'cli',
  'console',
];

/** These folders import one another, and count as one layer. */
const ONE_LAYER =
  /^(?:settings|health|storage|runtime|connector|sources|actions|forward|references|library|index|net|project|server|core\/ledger)/;

const root = join(import.meta.dirname, '..', 'src');

function layerOf(file: string): string {
  const path = relative(root, file).split(sep).join('/').replace(ONE_LAYER, 'gateway');
  const [layer] = layers.filter((name) => path.startsWith(name)).sort((left, right) => right.length - left.length);
  if (layer === undefined) throw new Error(`${path} is in no layer. Add its folder to scripts/check-imports.ts.`);
  return layer;
}

const files = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((name) => /\.[cm]?tsx?$/.test(name));
const mistakes = files.flatMap((name) => {
  const file = join(root, name);
  const own = layerOf(file);
  return [...readFileSync(file, 'utf8').matchAll(/(?:from |import\(|import )'(\.[^']+)'/g)].flatMap(([, specifier]) => {
    const other = layerOf(join(dirname(file), specifier));
    return layers.indexOf(other) > layers.indexOf(own)
      ? `src/${name} imports ${specifier}, but ${own} comes before ${other}.`
      : [];
  });
});

for (const mistake of mistakes) console.error(mistake);
console.log(`Checked the imports of ${files.length} files: ${mistakes.length} point the wrong way.`);
process.exitCode = mistakes.length > 0 ? 1 : 0;
