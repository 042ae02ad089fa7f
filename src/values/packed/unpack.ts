import { Decimal } from '../decimal.js';
import { TreeBudget } from '../tree-budget.js';
import { type Bag, type Dynamic, Tagged } from '../value.js';
import type { Arena } from './arena.js';
import { bodyOf, endOf, kindOf, numberAt, Size, Tag } from './layout.js';

/** A value as JavaScript objects, for functions that do not read bytes. It shares no memory with the arena. */
export function unpack(arena: Arena, at: number): Dynamic {
  return arena.view.getUint8(at) < Tag.Array ? unpackScalar(arena, at) : unpackTree(arena, at, new TreeBudget());
}

/** The body of a text, a guid or a decimal. */
export function textAt({ bytes, view }: Arena, at: number): string {
  const encoding = kindOf(view, at) === Tag.IllFormedText ? 'utf16le' : undefined;
  return bytes.toString(encoding, bodyOf(view, at), endOf(view, at));
}

function unpackScalar(arena: Arena, at: number): Dynamic {
  const { view } = arena;
  switch (kindOf(view, at)) {
    case Tag.Text:
    case Tag.IllFormedText:
      return textAt(arena, at);
    case Tag.Null:
      return null;
    case Tag.False:
      return false;
    case Tag.True:
      return true;
    case Tag.Int8:
      return BigInt(view.getInt8(at + 1));
    case Tag.Int64:
      return view.getBigInt64(at + 1, true);
    case Tag.Datetime:
      return new Tagged('datetime', view.getBigInt64(at + 1, true));
    case Tag.Timespan:
      return new Tagged('timespan', view.getBigInt64(at + 1, true));
    case Tag.Guid:
      return new Tagged('guid', textAt(arena, at));
    case Tag.Decimal:
      return new Tagged('decimal', new Decimal(textAt(arena, at)));
    default:
      return view.getUint8(at) === Tag.Int32 ? BigInt(view.getInt32(at + 1, true)) : (numberAt(view, at) ?? null);
  }
}

/** No value is changed once made, so all the empty ones can be the same. */
const EMPTY_ARRAY: readonly Dynamic[] = [];
const EMPTY_BAG: Bag = new Map();

function unpackTree(arena: Arena, start: number, budget: TreeBudget): Dynamic {
  const { view } = arena;
  const tag = view.getUint8(start);
  const end = endOf(view, start);
  if (tag < Tag.Array) {
    budget.addScalar(end - start);
    return unpackScalar(arena, start);
  }
  let at = start + Size.Header;
  if (at === end) {
    budget.addScalar(0);
    return tag < Tag.Bag ? EMPTY_ARRAY : EMPTY_BAG;
  }
  budget.addContainer();
  if (tag < Tag.Bag) {
    const items: Dynamic[] = [];
    for (; at < end; at = endOf(view, at)) items.push(unpackTree(arena, at, budget));
    return items;
  }
  const bag = new Map<string, Dynamic>();
  for (; at < end; at = endOf(view, at)) {
    const key = textAt(arena, at);
    budget.addKey(key.length);
    at = endOf(view, at);
    bag.set(key, unpackTree(arena, at, budget));
  }
  return bag;
}
