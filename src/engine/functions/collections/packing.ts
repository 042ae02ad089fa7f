import { invalid } from '../../../core/errors.js';
import type { Bag, Dynamic } from '../../../values/value.js';
import { call, literal, type Scalar } from '../../plan/scalar.js';
import { cast, wrapped } from '../cast.js';
import { type FunctionRecord, special } from '../record.js';
import { argumentsAs } from '../signature.js';
import { constantOf, expectArgumentCount, type NamedScalar } from '../site.js';
import { bounded } from './bounds.js';

function packArray(...values: Dynamic[]): Dynamic[] {
  return bounded(values);
}

function packBag(...keysAndValues: Dynamic[]): Bag {
  const bag = new Map<string, Dynamic>();
  for (let index = 0; index < keysAndValues.length; index += 2) {
    bag.set(keysAndValues[index] as string, keysAndValues[index + 1]);
  }
  return bounded(bag);
}

function packFilledBag(...keysAndValues: Dynamic[]): Bag {
  return new Map([...packBag(...keysAndValues)].filter(([, value]) => value !== null && value !== ''));
}

export function bagOfColumns(columns: readonly NamedScalar[], run = packBag): Scalar {
  const args = columns.flatMap(({ name, scalar }) => [literal('string', name), wrapped(scalar)]);
  return call('dynamic', { run, acceptsNulls: true }, args);
}

export const packingFunctions: FunctionRecord[] = [
  special({
    name: 'pack_array',
    usage: 'value ... | *',
    doc: 'An array of the values.',
    examples: [['pack_array(1, "a", real(null))', [1, 'a', null]]],
    expandsStar: true,
    bind: (site) => call('dynamic', { run: packArray, acceptsNulls: true }, site.args.map(wrapped)),
  }),
  special({
    name: 'bag_pack',
    aliases: ['pack', 'pack_dictionary'],
    usage: 'key, value [, key, value ...]',
    doc: 'A bag of the keys and values.',
    examples: [['bag_pack("unit", "C", "limit", 80)', { unit: 'C', limit: 80 }]],
    bind(site) {
      if (site.args.length % 2 === 1) throw invalid(`${site.name}() needs a value after each key.`);
      const args = site.args.map((arg, index) => {
        if (index % 2 === 1) return wrapped(arg);
        if (arg.type === 'string' || arg.type === 'dynamic') return cast(arg, 'string');
        throw invalid(`A key of ${site.name}() must be a string, not a ${arg.type}. Use tostring().`);
      });
      return call('dynamic', { run: packBag, acceptsNulls: true }, args);
    },
  }),
  special({
    name: 'bag_pack_columns',
    usage: 'column ...',
    doc: 'A bag of the columns, under their names.',
    examples: [['print a = 1, b = 2 | project bag_pack_columns(b)', { b: 2 }]],
    bind(site) {
      expectArgumentCount(site, 1, Number.POSITIVE_INFINITY);
      return bagOfColumns(
        site.args.map((scalar, index) => {
          const name = site.argNames[index];
          if (name === undefined) throw invalid(`${site.name}() takes columns. For an expression, use bag_pack().`);
          return { name, scalar };
        }),
      );
    },
  }),
  special({
    name: 'pack_all',
    usage: '[skipEmpty]',
    doc: 'A bag of all the columns, or of those that are neither null nor empty.',
    examples: [['print a = 1, b = "" | project pack_all(true)', { a: 1 }]],
    bind(site) {
      const [skipsEmpty] = argumentsAs(site, ['bool?']);
      const isFiltered = skipsEmpty && constantOf(site, skipsEmpty, 'the argument');
      return bagOfColumns(site.columns, isFiltered ? packFilledBag : packBag);
    },
  }),
];
