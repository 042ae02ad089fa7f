import type { XmlDocument, XmlElement } from '@rgrove/parse-xml';
import { lazyLibrary } from '../../../core/lazy-library.js';
import { limits } from '../../../core/limits.js';
import { checkDepth } from '../../../values/json.js';
import type { Dynamic } from '../../../values/value.js';
import { scalar } from '../record.js';

const xml = lazyLibrary<typeof import('@rgrove/parse-xml')>('@rgrove/parse-xml');

/** Kusto's limit. */
const MAX_BYTES = 1_048_576;

/** Only text that a number gives back unchanged becomes one, so that `007` and `1.10` lose nothing. */
function valueOfText(text: string): Dynamic {
  if (/^(?:0|-?[1-9]\d{0,17})$/.test(text)) return BigInt(text);
  const real = /^-?\d{1,15}\.\d{1,17}$/.test(text) ? Number(text) : undefined;
  return real !== undefined && [`${real}`, `${real}.0`].includes(text) ? real : text;
}

function valueOfElement({ attributes, children }: XmlElement, depth: number): Dynamic {
  checkDepth(depth);
  const members = new Map<string, Dynamic[]>();
  const add = (key: string, value: Dynamic): void => {
    if (!members.get(key)?.push(value)) members.set(key, [value]);
  };
  for (const [name, text] of Object.entries(attributes)) add(`@${name}`, valueOfText(text));
  for (const child of children) {
    // An element can be two levels of a value: an array of those with its name, and a bag.
    if (child instanceof xml().XmlElement) add(child.name, valueOfElement(child, depth + 2));
    else if (child instanceof xml().XmlText && child.text.trim() !== '') add('#text', valueOfText(child.text.trim()));
  }
  if (members.size === 0) return null;
  const bag = new Map([...members].map(([key, values]) => [key, values.length === 1 ? values[0] : values]));
  return (bag.size === 1 ? bag.get('#text') : undefined) ?? bag;
}

/** The library reads no document type, so it fetches nothing, and knows only XML's five entities. */
function documentOf(text: string): XmlDocument | undefined {
  try {
    return xml().parseXml(text);
  } catch (error) {
    if (error instanceof xml().XmlError) return undefined;
    // It calls itself for each level of elements, until the stack is full.
    if (error instanceof RangeError) checkDepth(limits.valueDepth);
    throw error;
  }
}

export const xmlFunction = scalar({
  name: 'parse_xml',
  usage: 'text',
  doc:
    'XML as a bag. An attribute is the key `@name`, text beside attributes or elements is `#text`, and elements that ' +
    'share a name are an array. It is null for text over 1 MB, or that is not well formed or uses an entity of its own.',
  differs:
    'Kusto does not say which texts become numbers. Here, only those that a number gives back unchanged do, so `007` and `1.10` stay strings.',
  examples: [[`parse_xml('<pump id="a"><bar>1.5</bar><bar>2</bar></pump>')`, { pump: { '@id': 'a', bar: [1.5, 2] } }]],
  keepsName: true,
  params: ['string'],
  returns: 'dynamic',
  run(text) {
    const root = Buffer.byteLength(text) <= MAX_BYTES ? documentOf(text.trim())?.root : undefined;
    return root && new Map([[root.name, valueOfElement(root, 1)]]);
  },
});
