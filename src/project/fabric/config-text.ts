// Writes edgehouse.yaml as a person would lay it out. Every value goes through the YAML library, comments' too.
import { Document, isCollection, isMap, isNode, isScalar, type Node, visit, type YAMLMap, type YAMLSeq } from 'yaml';
import { type Config, JSON_SCHEMA_NAME } from '../schema.js';
import type { Rule } from './activator/rules.js';
import { unusedName } from './context.js';

const ON_ONE_LINE = [
  'database',
  'mqtt',
  'metadata',
  'when',
  'summarize',
  'everyNthTime',
  'splitColumn',
  'context',
  'at',
  'default',
  'to',
  'cc',
];
/** In a block or a comment these would not be read back as they are, or would pass for a pasting mistake. */
const NEEDS_ESCAPES = /[^\P{Cc}\n\t]|[\p{Cs}\u00a0\u2028\u2029\u3000\ufeff]|^\s+$/u;
const OPTIONS = { lineWidth: 0, doubleQuotedAsJSON: true } as const;

function documentOf(content: object, readsEnvironment: boolean): Document {
  const document = new Document(content, { aliasDuplicateObjects: false, merge: true });
  visit(document, {
    Scalar(key, node) {
      if (typeof node.value !== 'string' || key === 'key') return;
      if (NEEDS_ESCAPES.test(node.value)) node.type = 'QUOTE_DOUBLE';
      if (!readsEnvironment) node.value = node.value.replace(/\$(?=\{[A-Za-z_]\w*\})/g, '$$$$');
    },
    Pair(_, { key, value }) {
      if (!isCollection(value) || !isScalar(key)) return;
      value.flow = ON_ONE_LINE.includes(String(key.value));
      for (const [index, item] of value.items.entries()) {
        if (isMap(item) && key.value === 'values') item.flow = true;
        else if (isMap(item) && index > 0) item.spaceBefore = true;
      }
    },
  });
  return document;
}

/** The library leaves these as they are. They stand only in double quotes, where an escape can take their place. */
function textOf(document: Document): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return document.toString(OPTIONS).replace(/[\x7f-\xa0\u2028\u2029\u3000\ufeff]/g, escaped);
}

export function configText(config: Config, rules: readonly Rule[]): string {
  const document = documentOf(config, false);
  const sections = document.contents as YAMLMap<Node>;
  for (const { key } of sections.items.slice(1)) key.spaceBefore = true;
  document.commentBefore = ` yaml-language-server: $schema=${JSON_SCHEMA_NAME}`;

  const names = new Map<string, string>();
  const actions: Record<string, object> = {};
  for (const [index, { action }] of rules.entries()) {
    if (!action) continue;
    const key = JSON.stringify(action);
    const name = names.get(key) ?? unusedName(Object.keys(action)[0], (each) => each in actions, '-');
    names.set(key, name);
    actions[name] = action;
    const rule = (document.get('rules') as YAMLSeq).items[index];
    if (isNode(rule)) rule.comment = ` actions: [${name}]`;
  }
  const unfinished = names.size === 0 ? '' : `\n${textOf(documentOf({ actions }, true)).replace(/^(?=.)/gm, '# ')}`;
  return textOf(document) + unfinished;
}
