import { Arena } from './arena.js';
import { sameValue } from './bytes.js';
import { endOf, kindOf, Place, Size, Tag } from './layout.js';
import { type PackedStep, packSteps } from './members.js';

/** A function that appends a copy of a value without the keys that the paths end at, and gives where the copy starts. */
export function dropping(paths: readonly (readonly (string | number)[])[]): (arena: Arena, start: number) => number {
  const keys = new Arena();
  const steps = paths.map((path) => packSteps(keys, path));
  return (arena, start) => {
    const copy = arena.length;
    appendWithout(arena, arena.view, start, keys.view, steps);
    return copy;
  };
}

/** An array keeps its items, so that indexes stay true. */
function appendWithout(
  target: Arena,
  view: DataView,
  start: number,
  keys: DataView,
  paths: readonly (readonly PackedStep[])[],
  depth = 0,
): void {
  const kind = kindOf(view, start);
  if (kind < Tag.Array || paths.length === 0) {
    target.appendValue(view, start);
    return;
  }
  const container = target.open();
  for (let at = start + Size.Header, end = endOf(view, start), place = 0; at < end; place++) {
    const value = kind === Tag.Bag ? endOf(view, at) : at;
    const through = paths.filter((path) => {
      const { key, index } = path[depth];
      return key === Place.Null
        ? kind === Tag.Array && index === place
        : kind === Tag.Bag && sameValue(view, at, keys, key);
    });
    const further = through.filter((path) => path.length > depth + 1);
    if (kind === Tag.Array || further.length === through.length) {
      target.appendBytes(view, at, value);
      appendWithout(target, view, value, keys, further, depth + 1);
    }
    at = endOf(view, value);
  }
  target.close(container, kind);
}
