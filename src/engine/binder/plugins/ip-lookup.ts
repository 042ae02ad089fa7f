/**
 * `ipv4_lookup` and `ipv6_lookup`, as a join. Each network of the lookup table has a key. An address is cut to each
 * length of prefix that the table has, gives a row for each such key that exists, and is joined on it.
 */
import { invalid } from '../../../core/errors.js';
import type { EvaluateOperator, Expression } from '../../../parser/ast.js';
import { toJsonText } from '../../../values/json.js';
import type { Dynamic } from '../../../values/value.js';
import { cast, wrapped } from '../../functions/cast.js';
import { type AddressFamily, IPV4, IPV6, masked, type Network } from '../../functions/text/addresses.js';
import { Materialized } from '../../operators/collect.js';
import { Expand } from '../../operators/expand.js';
import { Join } from '../../operators/join.js';
import { columnsOf, Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { call, columnAt, type Scalar } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { firstColumnList } from '../subqueries.js';
import { besideNames } from '../verbs/join.js';
import { argumentsOf, columnArgument } from './arguments.js';

/** The key of an address that lies in no network. It is not the empty key of a network that cannot be read. */
const UNMATCHED = ['unmatched'];

function keyOf(network: Network | null, extras: Dynamic[]): string {
  return network ? `${network.prefix}/${network.address}/${toJsonText(extras)}` : '';
}

function keyFinder(family: AddressFamily): (text: string, keys: string[], ...extras: Dynamic[]) => string[] {
  const indexes = new WeakMap<string[], { known: Set<string>; prefixes: number[] }>();
  return (text, keys, ...extras) => {
    let index = indexes.get(keys);
    if (!index) {
      const prefixes = new Set(keys.filter(Boolean).map((key) => Number.parseInt(key, 10)));
      indexes.set(keys, (index = { known: new Set(keys), prefixes: [...prefixes] }));
    }
    const { known, prefixes } = index;
    const address = family.parse(text);
    if (!address) return UNMATCHED;
    const found = prefixes
      .filter((prefix) => prefix <= address.prefix)
      .map((prefix) => keyOf(masked(family, address, prefix), extras))
      .filter((key) => known.has(key));
    return found.length > 0 ? found : UNMATCHED;
  };
}

function addressColumn(table: Plan, argument: Expression): Scalar {
  const { scalar } = columnArgument(table, argument);
  if (scalar.type === 'string' || scalar.type === 'dynamic') return cast(scalar, 'string');
  throw invalid(`An address must be a string, not a ${scalar.type}.`, argument.span);
}

export function bindIpLookup(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const family = operator.call.name.text === 'ipv4_lookup' ? IPV4 : IPV6;
  const [table, address, network, ...extras] = argumentsOf(
    operator,
    'Table, Address, Network [, Key ...] [, return_unmatched]',
  );
  const networks = new Materialized(binder.table(table));
  const last = extras.at(-1);
  const isFlag =
    last &&
    (last.kind !== 'name' || (binder.scope.get(last.text) && !input.schema.some(({ name }) => name === last.text)));
  const flag = isFlag ? binder.scalar(extras.pop() as Expression) : undefined;
  if (flag && flag.type !== 'bool') throw invalid('return_unmatched must be true or false.', last?.span);
  const extrasOf = (side: Plan): Scalar[] => extras.map((extra) => wrapped(columnArgument(side, extra).scalar));

  const networkKey = call(
    'string',
    {
      run: (text: string, ...values: Dynamic[]) => keyOf(masked(family, family.parse(text)), values),
      acceptsNulls: true,
    },
    [addressColumn(networks, network), ...extrasOf(networks)],
  );
  const allKeys = firstColumnList(binder, new Projection(networks, [{ name: '', scalar: networkKey }]));
  const container = call('dynamic', { run: keyFinder(family), acceptsNulls: true }, [
    addressColumn(input, address),
    allKeys,
    ...extrasOf(input),
  ]);
  const keyed = new Expand(input, [{ container, itemType: 'string' }], { pairsAsArrays: false });
  const joined = new Join(
    flag && binder.constant(flag) ? 'leftouter' : 'inner',
    { plan: keyed, keys: [columnAt(input.schema.length, 'string')] },
    { plan: networks, keys: [networkKey] },
    [...keyed.schema, ...networks.schema],
    false,
  );

  const dropped = new Set(extras.map((extra) => columnArgument(networks, extra).name));
  const added = besideNames(
    input,
    columnsOf(joined)
      .slice(keyed.schema.length)
      .filter(({ name }) => !dropped.has(name)),
  );
  // The two plugins differ so in Kusto.
  return new Projection(joined, family === IPV4 ? [...columnsOf(input), ...added] : [...added, ...columnsOf(input)]);
}
