import { Dictionary } from '../../../columns/dictionary.js';
import { invalid, located, overLimit, unknownName } from '../../../core/errors.js';
import { limits } from '../../../core/limits.js';
import type { ScalarType, Schema } from '../../../core/types.js';
import type { Call, EvaluateOperator } from '../../../parser/ast.js';
import { apparentTypeOf } from '../../../values/dynamic.js';
import { compareText } from '../../../values/order.js';
import type { Arena } from '../../../values/packed/arena.js';
import { endOf, kindOf, Size, Tag } from '../../../values/packed/layout.js';
import { unpack } from '../../../values/packed/unpack.js';
import { isArray, type Value } from '../../../values/value.js';
import { cast } from '../../functions/cast.js';
import { element } from '../../functions/core/paths.js';
import type { NamedScalar } from '../../functions/site.js';
import { Members } from '../../operators/members.js';
import { columnsOf, Projection } from '../../operators/project.js';
import { PAUSE, type Plan, type Work } from '../../plan/plan.js';
import type { Run } from '../../plan/run.js';
import { columnAt, literal, type Scalar } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { argumentsInOrder } from '../plugins/arguments.js';
import { columnIndex } from '../row.js';
import { declaredSchema } from './sources.js';

const PARAMETERS = ['column', 'outputColumnPrefix', 'columnsConflict', 'ignoredProperties'];
const CONFLICT_RULES = ['error', 'replace_source', 'keep_source'];
const HYPHEN = 0x2d;
/** Up to this many keys, a path for each is quicker than one pass that hashes every key of the bag. */
const FEW_KEYS = 24;

interface Settings {
  readonly column: number;
  readonly prefix: string;
  readonly onConflict: string;
  readonly ignored: ReadonlySet<Value>;
}

function bindSettings(binder: Binder, input: Plan, call: Call): Settings {
  const [bags, ...options] = argumentsInOrder(call, PARAMETERS);
  if (bags?.kind !== 'name') throw invalid('bag_unpack() needs the name of a column.', bags?.span);
  const column = columnIndex(input.schema, bags);
  const { type } = input.schema[column];
  if (type !== 'dynamic') throw invalid(`bag_unpack() needs a dynamic column, not a ${type}.`, bags.span);
  const [prefix = '', onConflict = 'error', ignored = []] = options.map(
    (option) => option && located(option.span, () => binder.constant(binder.scalar(option))),
  );
  if (typeof prefix !== 'string' || typeof onConflict !== 'string' || !isArray(ignored)) {
    throw invalid('After the column, bag_unpack() takes a string, a string and an array.');
  }
  if (!CONFLICT_RULES.includes(onConflict)) throw unknownName('columnsConflict', onConflict, CONFLICT_RULES);
  return { column, prefix, onConflict, ignored: new Set(ignored) };
}

/** Only a text that is as long as a timestamp or a guid, with a hyphen where they have one, can pass for one. */
function mayPassForTagged(view: DataView, text: number): boolean {
  const length = view.getUint8(text);
  return length >= 19 && (view.getUint8(text + 5) === HYPHEN || view.getUint8(text + 9) === HYPHEN);
}

function apparentTypeAt(arena: Arena, at: number): ScalarType {
  const { view } = arena;
  if (view.getUint8(at) >= Tag.Array) return 'dynamic';
  const isShortText = view.getUint8(at) <= Tag.LongestShortText;
  return isShortText && !mayPassForTagged(view, at) ? 'string' : apparentTypeOf(unpack(arena, at));
}

/** A column for each key, in order. It is dynamic unless all its values have one type. */
function* discoveredFields(input: Plan, { column, prefix, ignored }: Settings, run: Run): Work<Schema> {
  const keys = new Dictionary('string');
  /** By the key's code. */
  const types: (ScalarType | undefined)[] = [];
  for (const batch of input.batches(run)) {
    for (let row = 0; row < batch.length; row++) {
      const { words, dictionary } = batch.column(column);
      const { view } = dictionary.arena;
      const bag = dictionary.starts[words[row]];
      if (kindOf(view, bag) !== Tag.Bag) continue;
      for (let at = bag + Size.Header, end = endOf(view, bag); at < end; at = endOf(view, at)) {
        const code = keys.findOrAdd(view, at);
        if (code > limits.columns + ignored.size) throw overLimit('The number of columns', limits.columns);
        at = endOf(view, at);
        if (types[code] === 'dynamic' || view.getUint8(at) === Tag.Null) continue;
        const type = apparentTypeAt(dictionary.arena, at);
        types[code] = (types[code] ?? type) === type ? type : 'dynamic';
      }
    }
    yield PAUSE;
  }
  return Array.from({ length: keys.size - 1 }, (_, index) => ({
    key: keys.get(index + 1) as string,
    type: types[index + 1],
  }))
    .filter(({ key }) => !ignored.has(key))
    .sort((left, right) => compareText(left.key, right.key))
    .map(({ key, type = 'dynamic' }) => ({ name: prefix + key, type }));
}

export function bindBagUnpack(binder: Binder, input: Plan, { call, schema }: EvaluateOperator): Plan {
  const settings = bindSettings(binder, input, call);
  const { column, prefix, onConflict, ignored } = settings;
  const fields = schema
    ? declaredSchema(schema.columns)
    : binder.session.demand((run) => discoveredFields(input, settings, run));
  const columns = columnsOf(input);
  const [bags] = columns.splice(column, 1);
  const source = new Map(columns.map((kept) => [kept.name, kept]));
  const isClosed = schema !== undefined && !schema.isOpen;
  const keys = new Set(fields.map(({ name }) => name.slice(prefix.length)));
  const isWide = keys.size > FEW_KEYS;
  const places = new Map(Array.from(keys, (key, place) => [key, input.schema.length + place]));
  const memberAt = (key: string): Scalar =>
    isWide ? columnAt(places.get(key) as number, 'dynamic') : element(bags.scalar, literal('string', key));
  const unpacked = fields.map(({ name, type }): NamedScalar => {
    const existing = source.get(name);
    if (existing && onConflict === 'error' && !isClosed) {
      throw invalid(
        `The key '${name}' is also a column. Give a prefix, or columnsConflict='replace_source' or 'keep_source'.`,
      );
    }
    if (existing && onConflict !== 'replace_source')
      return schema ? { name, scalar: cast(existing.scalar, type) } : existing;
    const key = name.slice(prefix.length);
    const isKey = name.startsWith(prefix) && !ignored.has(key);
    return { name, scalar: isKey ? cast(memberAt(key), type) : literal(type, null) };
  });
  for (const added of unpacked) source.set(added.name, added);
  return new Projection(isWide ? new Members(input, column, keys) : input, isClosed ? unpacked : [...source.values()]);
}
