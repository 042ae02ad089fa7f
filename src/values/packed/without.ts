import { Arena } from './arena.js';
import { sameValue } from './bytes.js';
import { endOf, kindOf, Place, Size, Tag } from './layout.js';
import { type PackedStep, packSteps } from './members.js';

type Path = readonly (string | number)[];

/** One step that paths share. */
interface Branch extends PackedStep {
  readonly isEnd: boolean;
  readonly further: readonly Branch[];
}

/** A function that appends a copy of a value without the keys that the paths end at, and gives where the copy starts. */
export function dropping(paths: readonly Path[]): (arena: Arena, start: number) => number {
  const keys = new Arena();
  const branches = branchesOf(keys, paths);
  return (arena, start) => {
    const copy = arena.length;
    appendWithout(arena, arena.view, start, keys.view, branches);
    return copy;
  };
}

function branchesOf(keys: Arena, paths: readonly Path[]): Branch[] {
  return [...new Set(paths.map(([first]) => first))].map((step) => {
    const rests = paths.filter(([first]) => first === step).map((path) => path.slice(1));
    const longer = rests.filter((rest) => rest.length > 0);
    return { ...packSteps(keys, [step])[0], isEnd: longer.length < rests.length, further: branchesOf(keys, longer) };
  });
}

/** An array keeps its items, so that indexes stay true. Members that no path meets are copied in runs. */
function appendWithout(
  target: Arena,
  view: DataView,
  start: number,
  keys: DataView,
  branches: readonly Branch[],
): void {
  const kind = kindOf(view, start);
  if (kind < Tag.Array) {
    target.appendValue(view, start);
    return;
  }
  const container = target.open();
  const end = endOf(view, start);
  let copied = start + Size.Header;
  for (let at = copied, place = 0; at < end; place++) {
    const value = kind === Tag.Bag ? endOf(view, at) : at;
    const next = endOf(view, value);
    for (const { key, index, isEnd, further } of branches) {
      const isMet =
        key === Place.Null ? kind === Tag.Array && index === place : kind === Tag.Bag && sameValue(view, at, keys, key);
      if (!isMet) continue;
      const isDropped = isEnd && kind === Tag.Bag;
      target.appendBytes(view, copied, isDropped ? at : value);
      if (!isDropped) appendWithout(target, view, value, keys, further);
      copied = next;
    }
    at = next;
  }
  target.appendBytes(view, copied, end);
  target.close(container, kind);
}
