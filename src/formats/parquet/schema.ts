import { overLimit, unsupported } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { checkDepth } from '../../values/json.js';
import type { UnitOfTime } from '../counted-values.js';
import type { Footer } from './footer.js';
import { Logical, Repetition } from './format.js';
import { isAnnotated, type Meaning, meaningOf } from './meanings.js';
import type { Levels } from './pages.js';
import { countIn, type Struct, textIn } from './thrift.js';

/** A field of a file, or a part of a nested one. */
export interface SchemaNode {
  readonly name: string;
  readonly element: Struct;
  readonly repetition: Repetition;
  readonly levels: Levels;
  readonly children: readonly SchemaNode[];
  /** Only a leaf has one. */
  readonly meaning?: Meaning;
  /** The numbers of the file's columns that hold its values. */
  readonly columns: readonly number[];
}

export interface FileSchema {
  readonly fields: readonly SchemaNode[];
  /** By column. */
  readonly leaves: readonly SchemaNode[];
}

export function schemaOf({ elements, metadata }: Footer): FileSchema {
  const durationUnits = pandasDurations(metadata.get('pandas'));
  const leaves: SchemaNode[] = [];
  let next = 1;

  const childrenOf = (parent: Struct | undefined, levels: Levels, depth: number): SchemaNode[] => {
    checkDepth(depth);
    const children: SchemaNode[] = [];
    while (children.length < countIn(parent, 5)) children.push(nodeOf(elements[next++], levels, depth));
    return children;
  };

  const nodeOf = (element: Struct, outer: Levels, depth: number): SchemaNode => {
    const repetition: Repetition = countIn(element, 3);
    const name = textIn(element, 4);
    const levels = {
      definition: outer.definition + (repetition === Repetition.Required ? 0 : 1),
      repetition: outer.repetition + (repetition === Repetition.Repeated ? 1 : 0),
    };
    const head = { name, element, repetition, levels };
    if (isAnnotated(element, Logical.Variant)) throw unsupported(`Parquet's VARIANT, as in '${name}',`);
    if (element[5]) {
      const children = childrenOf(element, levels, depth + 1);
      return { ...head, children, columns: children.flatMap(({ columns }) => columns) };
    }
    const meaning = meaningOf(element, depth === 0 ? durationUnits.get(name) : undefined);
    const leaf = { ...head, children: [], meaning, columns: [leaves.length] };
    if (leaves.push(leaf) > limits.columns + 1) throw overLimit('The number of columns', limits.columns);
    return leaf;
  };

  const fields = childrenOf(elements[0], { definition: 0, repetition: 0 }, 0);
  if (fields.length === 0) throw new Error('it has no columns');
  if (new Set(fields.map(({ name }) => name)).size < fields.length) throw new Error('two columns have the same name');
  return { fields, leaves };
}

/** Parquet has no type for a duration, so pandas names those columns, and their units, in its own metadata. */
function pandasDurations(json = '{}'): Map<string, UnitOfTime> {
  const { columns = [] } = JSON.parse(json) as { columns?: { field_name: string; numpy_type?: string }[] };
  return new Map(
    columns.flatMap(({ field_name, numpy_type }) => {
      const unit = /^(?:timedelta64|duration)\[([mun]?s)\]/.exec(numpy_type ?? '')?.[1];
      return unit ? [[field_name, unit as UnitOfTime] as const] : [];
    }),
  );
}
