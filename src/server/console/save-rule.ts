import { isDeepStrictEqual } from 'node:util';
import { Document, isMap, isNode, isSeq, type Node, parseDocument, visit } from 'yaml';
import { invalid, messageOf } from '../../core/errors.js';
import type { RuleDefinition } from '../../rules/definition.js';
import { SettingsFile } from '../../settings/settings-file.js';
import type { ConsoleHost } from './host.js';
import { withoutExcerpts, withoutUrls } from './problems.js';

/** Adds a rule to the project's file and starts it. Gives the file's name. Two saves must not overlap. */
export async function saveRule(host: ConsoleHost, rule: RuleDefinition): Promise<string> {
  const { engine, project } = host;
  if (engine.rules.list().some(({ name }) => name === rule.name))
    throw invalid(`Another rule is named '${rule.name}'.`);
  engine.rules.check(rule);
  const { files, configFile } = project;
  const { name } = configFile;
  const original = files.list().includes(name) ? files.read(name) : '';
  files.write(name, withRule(name, original, rule));
  try {
    await host.tryReload();
  } catch (error) {
    files.write(name, original);
    // A reload that failed on a listener has already put the rule to work.
    if (engine.rules.list().some((running) => running.name === rule.name))
      engine.changeRules((rules) => rules.remove(rule.name));
    const reason = withoutExcerpts(withoutUrls(messageOf(error)));
    throw invalid(`The rule was not saved, because the project would not load.\n${reason}`);
  }
  return name;
}

/** A `${NAME}` that someone typed into a rule must stay those characters, and never read the environment. */
function escaped(rule: RuleDefinition): object {
  return JSON.parse(JSON.stringify(rule).replace(/\$\{[A-Za-z_]\w*\}/g, '$$$&'));
}

function blockItem(rule: object, indent: number): string {
  const document = new Document([rule]);
  visit(document, { Collection: (_, node, ancestors) => void (node.flow = ancestors.length > 2) });
  const text = document.toString({ lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true });
  return text.replace(/[^\n]+/g, (line) => ' '.repeat(indent) + line);
}

/** Where the new text goes, and what it is. */
function insertion(text: string, root: Node | null, rule: object): [offset: number, addition: string] {
  const json = JSON.stringify(rule);
  const afterLine = (offset: number): number => text.indexOf('\n', offset) + 1;
  const pair = isMap(root) ? root.items.find(({ key }) => String(key) === 'rules') : undefined;
  if (!pair) {
    if (!isMap(root) || !root.flow) return [text.length, `${text.trim() ? '\n' : ''}rules:\n${blockItem(rule, 2)}`];
    return [(root.range?.[0] ?? 0) + 1, `\n  "rules": [${json}]${root.items.length > 0 ? ',' : ''}`];
  }
  const [start = 0, end = 0] = (isNode(pair.value) && pair.value.range) || [];
  if (!isSeq(pair.value)) return [afterLine(start), blockItem(rule, 2)];
  const last = pair.value.items.at(-1);
  const lastEnd = (isNode(last) && last.range?.[1]) || end;
  if (pair.value.flow) return last ? [lastEnd, `, ${json}`] : [start + 1, json];
  return [afterLine(lastEnd - 1), `\n${blockItem(rule, start - text.lastIndexOf('\n', start) - 1)}`];
}

function settingsIn(name: string, text: string): { rules?: unknown[] } {
  return new SettingsFile(name, text).document.toJS() ?? {};
}

/** A configuration file with one more rule. The rule is spliced in, so that every other character stays. */
export function withRule(name: string, original: string, definition: RuleDefinition): string {
  const lineBreak = original.includes('\r\n') ? '\r\n' : '\n';
  const text = original === '' || original.endsWith('\n') ? original : original + lineBreak;
  const before = settingsIn(name, text);
  const rule = escaped(definition);
  const [offset, addition] = insertion(text, parseDocument(text).contents, rule);
  const edited = text.slice(0, offset) + addition.replaceAll('\n', lineBreak) + text.slice(offset);
  const expected = { ...before, rules: [...(before.rules ?? []), rule] };
  if (parseDocument(edited).errors.length === 0 && isDeepStrictEqual(settingsIn(name, edited), expected)) return edited;
  throw invalid(`The rule cannot be added to ${name} without changing something else. Make 'rules' a plain list.`);
}
