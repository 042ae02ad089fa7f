import type { ScalarType, Schema } from '../../core/types.js';
import type { Aggregate } from '../plan/aggregate.js';
import { type Callee, type ColumnFunction, call, columnwise, isInColumn, type Scalar } from '../plan/scalar.js';
import { type ArgumentsOf, type Parameter, type ResultOf, resolve } from './signature.js';
import type { CallSite } from './site.js';

/** KQL and its result as JSON, the way a REST reply has it. The reference page shows it and a test runs it. */
export type Example = readonly [kql: string, result: unknown];

export interface Documented {
  readonly name: string;
  readonly aliases?: readonly string[];
  /** The arguments as the reference page shows them: `source, start [, length]`. */
  readonly usage: string;
  readonly doc: string;
  /** Where the result is known to differ from Kusto's. */
  readonly differs?: string;
  /** A scalar's example is an expression. An aggregate's, or a window function's, is a query with one result. */
  readonly examples: readonly [Example, ...Example[]];
}

/** The results of a function that fills several columns. `values` gives an array with a value for each. */
export interface Tuple {
  readonly kind: 'tuple';
  readonly values: Scalar;
  /** With the names that Kusto gives them when the query gives none. */
  readonly fields: Schema;
}

export interface ScalarFunction extends Documented {
  readonly kind: 'scalar';
  /** An unnamed result takes the name of the first argument, as with `bin` and `tostring`. */
  readonly keepsName?: boolean;
  /** `*` stands for every column, as in `pack_array(*)`. */
  readonly expandsStar?: boolean;
  bind(site: CallSite): Scalar | Tuple;
}

export interface AggregateFunction extends Documented {
  readonly kind: 'aggregate';
  /** A materialized view may use it. */
  readonly inViews?: boolean;
  /** `*` stands for every column that is neither a key nor another argument. */
  readonly expandsStar?: boolean;
  bind(site: CallSite): Aggregate;
  /** With several arguments it is a scalar function of one row, as `hll_merge` is. */
  bindScalar?(site: CallSite): Scalar;
}

export type FunctionRecord = ScalarFunction | AggregateFunction;

/** One way to call a function. */
export interface Overload {
  readonly params: readonly Parameter[];
  /** The arguments already have the parameters' types. */
  build(args: Scalar[], site: CallSite): Scalar | Tuple;
}

interface Plain<Params extends readonly Parameter[], Returns extends ScalarType, Nulls extends boolean> {
  readonly params: Params;
  readonly returns: Returns;
  /** Without it, a null argument gives null, or '' for a string, and `run` is not called. */
  readonly acceptsNulls?: Nulls;
  /** The same function of packed bytes, for a first argument that lies in a column. */
  readonly packed?: () => ColumnFunction;
  readonly run: (...args: ArgumentsOf<Params, NoInfer<Nulls>>) => ResultOf<NoInfer<Returns>>;
}

/** An overload whose body is a plain function of values. */
export function overload<
  const Params extends readonly Parameter[],
  Returns extends ScalarType,
  Nulls extends boolean = false,
>({ params, returns, acceptsNulls, run, packed }: Plain<Params, Returns, Nulls>): Overload {
  const callee = { run: run as Callee['run'], acceptsNulls };
  return {
    params,
    build: (args) => (packed && isInColumn(args[0]) ? columnwise(returns, packed, args) : call(returns, callee, args)),
  };
}

type About = Omit<ScalarFunction, 'kind' | 'bind'>;

/** A function with one signature. */
export function scalar<
  const Params extends readonly Parameter[],
  Returns extends ScalarType,
  Nulls extends boolean = false,
>(record: About & Plain<Params, Returns, Nulls>): ScalarFunction {
  return overloaded({ ...record, overloads: [overload(record)] });
}

/** A function whose arguments choose among signatures. */
export function overloaded(record: About & { readonly overloads: readonly Overload[] }): ScalarFunction {
  return special({
    ...record,
    bind(site) {
      const { chosen, args } = resolve(site, record.overloads);
      return chosen.build(args, site);
    },
  });
}

/** A function that looks at its arguments itself. */
export function special(record: Omit<ScalarFunction, 'kind'>): ScalarFunction {
  return { ...record, kind: 'scalar' };
}

export function aggregate(record: Omit<AggregateFunction, 'kind'>): AggregateFunction {
  return { ...record, kind: 'aggregate' };
}
