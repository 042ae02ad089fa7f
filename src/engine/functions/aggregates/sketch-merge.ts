import type { Dynamic, Value } from '../../../values/value.js';
import { call } from '../../plan/scalar.js';
import type { AggregateFunction } from '../record.js';
import { argumentsAs } from '../signature.js';
import { resultName } from './conditional.js';
import { folding } from './fold.js';

interface SketchKind<Sketch> {
  empty(): Sketch;
  /** Nothing for a value that is no sketch. */
  read(value: Value): Sketch | undefined;
  /** Gives the bytes by which the first grew. */
  merge(sketch: Sketch, other: Sketch): number;
  write(sketch: Sketch): Dynamic;
}

/** Merges sketches that are dynamic values: those of a group's rows or, with several arguments, of one row. */
export function mergingSketches<Sketch>(
  { empty, read, merge, write }: SketchKind<Sketch>,
  resultPrefix?: string,
): Pick<AggregateFunction, 'bind' | 'bindScalar'> {
  const add = (sketch: Sketch, value: Value): number => {
    const other = read(value);
    return other ? merge(sketch, other) : 0;
  };
  const run = (...values: Value[]): Dynamic => {
    const sketch = empty();
    for (const value of values) add(sketch, value);
    return write(sketch);
  };
  return {
    bind: (site) =>
      folding({
        args: argumentsAs(site, ['dynamic']),
        outputs: [{ name: resultName(site, resultPrefix), type: 'dynamic' }],
        start: empty,
        add,
        finish: (sketch) => [write(sketch)],
      }),
    bindScalar: (site) => call('dynamic', { run, acceptsNulls: true }, argumentsAs(site, ['dynamic...'])),
  };
}
