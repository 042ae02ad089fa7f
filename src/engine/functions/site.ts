import { EdgehouseError, invalid } from '../../core/errors.js';
import type { Value } from '../../values/value.js';
import type { Scalar } from '../plan/scalar.js';

export interface NamedScalar {
  readonly name: string;
  readonly scalar: Scalar;
}

/** One call of a function, as the binder shows it. Errors thrown while binding are located at the call. */
export interface CallSite {
  /** As the query spells it. */
  readonly name: string;
  /** Constant arguments are literals by now. `typeof(long)` is a null literal of that type. */
  readonly args: readonly Scalar[];
  /** The name that each argument would have as a column, if any. */
  readonly argNames: readonly (string | undefined)[];
  /** Whether a `*` stood for some of the arguments. */
  readonly hasStar?: boolean;
  /** The columns of the operator's input. */
  readonly columns: readonly NamedScalar[];
  /** The hidden time of ingestion, where the input still has it. */
  readonly ingestionTime?: Scalar;
  /** What the query's `set` statements have set so far, by name in lower case. */
  readonly options?: ReadonlyMap<string, Scalar>;
}

/** A stored function may meet this when it is checked, and still be right when it is called with constants. */
export class NotConstantError extends EdgehouseError {
  constructor(what: string) {
    super('invalid', `${what} must be a constant.`);
  }
}

/** The value of an argument that has to be a constant. */
export function constantOf(site: CallSite, arg: Scalar, what: string): Value {
  if (arg.kind === 'literal') return arg.value;
  throw new NotConstantError(`${site.name}(): ${what}`);
}

export function expectArgumentCount(site: CallSite, least: number, most = least): void {
  const { length } = site.args;
  if (length >= least && length <= most) return;
  let wanted = `${least} to ${most} arguments`;
  if (least === most) wanted = least === 1 ? '1 argument' : `${least} arguments`;
  else if (most === Number.POSITIVE_INFINITY) wanted = `at least ${least === 1 ? '1 argument' : `${least} arguments`}`;
  throw invalid(`${site.name}() takes ${wanted}, not ${length}.`);
}
