import { rowsOf } from '../../src/columns/batch.js';
import { displayText } from '../../src/formats/text-encoders.js';
import type { Engine } from '../../src/runtime/engine.js';

export function block(section: string, language: string) {
  return new RegExp(`^(\`{3,})${language}\\n(.*?)^\\1$`, 'ms').exec(section)?.[2] ?? '';
}

/** Each query that a page shows with its result, as the lines of a Markdown table. */
export function resultsIn(page: string) {
  return Array.from(page.matchAll(/^`(.*)` gives:\n\n((?:\|.*\n)+)/gm), ([, query, table]) => ({
    query,
    shown: table.match(/^\| .*/gm),
  }));
}

export async function tableOf({ engine }: { engine: Engine }, text: string) {
  const [{ schema, rows }] = await engine.query({ text });
  const cells = rowsOf(rows, schema).map((row) => row.map((value, index) => displayText(value, schema[index].type)));
  return [schema.map(({ name }) => name), ...cells].map((line) => `| ${line.join(' | ')} |`);
}
