import { EdgehouseError, overLimit } from '../../core/errors.js';
import { AWAITS_DEFINITION } from '../decoder.js';
import { sparkplugLimits } from './limits.js';
import { type Alias, DataType, Metric, Slot, type Span } from './payload.js';
import { Fields, malformed } from './protobuf.js';

export const TEMPLATE_METRIC = 2;
/** About what a definition takes in memory, besides its name. */
const DEFINITION_BYTES = 64;

/** What a birth says of a metric, as it is stored. A template has members. */
export type Declaration = readonly [
  name: string,
  alias: Alias | null,
  type: DataType,
  members?: readonly Declaration[],
];

/** A text that comes again and again, with its code in the dictionary that it was last written to. */
export class Label {
  dictionaryId = 0;
  code = 0;

  constructor(readonly text: string) {}
}

/** Its text is the metric's name. */
export class Definition extends Label {
  constructor(
    name: string,
    readonly type: DataType,
    readonly members?: Definitions,
  ) {
    super(name);
  }
}

const SHARED = { count: 8000, nameLength: 128 };
const shared = new Map<string, Definition>();

/** A fleet's devices have the same metrics. With one definition for all, a message finds it in the processor's cache. */
function sharedDefinition(name: string, type: DataType): Definition {
  const known = shared.get(name);
  if (known?.type === type) return known;
  const definition = new Definition(name, type);
  if (shared.size === SHARED.count) shared.clear();
  if (name.length <= SHARED.nameLength) shared.set(name, definition);
  return definition;
}

/** The message needs a birth that has not come. */
export class UnbornError extends EdgehouseError {
  constructor(what: string) {
    super('invalid', `No birth has given ${what}. ${AWAITS_DEFINITION}`);
  }
}

/** The types that a value shows by itself. An integer does not show its sign, nor bytes what they hold. */
const EVIDENT_TYPES: Partial<Record<Slot, DataType>> = {
  [Slot.None]: DataType.Unknown,
  [Slot.Float]: DataType.Float,
  [Slot.Double]: DataType.Double,
  [Slot.Boolean]: DataType.Boolean,
  [Slot.String]: DataType.String,
  [Slot.DataSet]: DataType.DataSet,
  [Slot.Template]: DataType.Template,
};

/** The metrics of one birth, or the members of one template. */
export class Definitions {
  static readonly NONE = new Definitions([]);
  private readonly byAlias = new Map<Alias, Definition>();
  /** Aliases usually count up, and these are found by their place. */
  private readonly run: Definition[] = [];
  private readonly firstAlias: number;
  private readonly byName = new Map<string, Definition>();
  /** Some encoders write an alias of zero for every metric that has none. */
  private readonly ambiguous = new Set<Alias>();

  constructor(declarations: readonly Declaration[]) {
    for (const [name, alias, type, members] of declarations) {
      const definition = members ? new Definition(name, type, new Definitions(members)) : sharedDefinition(name, type);
      this.byName.set(name, definition);
      if (alias === null) continue;
      if ((this.byAlias.get(alias)?.text ?? name) !== name) this.ambiguous.add(alias);
      this.byAlias.set(alias, definition);
    }
    for (const alias of this.ambiguous) this.byAlias.delete(alias);
    const [first] = this.byAlias.keys();
    this.firstAlias = typeof first === 'number' ? first : 0;
    for (let next = this.byAlias.get(this.firstAlias); next; next = this.byAlias.get(this.firstAlias + this.run.length))
      this.run.push(next);
  }

  /** A name or a type that the metric has itself comes before the birth's. */
  resolve({ name, alias, type, slot }: Metric): Definition {
    const known = name === '' && alias !== undefined ? this.withAlias(alias) : this.byName.get(name);
    if (known && (type === known.type || type === DataType.Unknown) && known.type !== DataType.Unknown) return known;
    if (!known && name === '') {
      if (alias === undefined) throw malformed('a metric has neither a name nor an alias');
      throw this.ambiguous.has(alias)
        ? malformed(`its birth gave several metrics the alias ${alias}`)
        : new UnbornError(`the alias ${alias}`);
    }
    const ownType = type || EVIDENT_TYPES[slot];
    if (ownType === undefined) throw new UnbornError(`the type of '${(known?.text ?? name).slice(0, 200)}'`);
    if (DataType[ownType] === undefined) throw malformed(`a metric has the unknown data type ${ownType}`);
    return new Definition(known?.text ?? name, ownType);
  }

  private withAlias(alias: Alias): Definition | undefined {
    const place = typeof alias === 'number' ? alias - this.firstAlias : -1;
    return place >= 0 && place < this.run.length ? this.run[place] : this.byAlias.get(alias);
  }
}

export function checkDepth(depth: number): void {
  if (depth > sparkplugLimits.depth) throw overLimit('The depth of templates or properties', sparkplugLimits.depth);
}

/** Each is valid until the next. */
export function* membersOf({ start, end }: Span): Generator<Metric> {
  const member = new Metric();
  for (const fields = new Fields(start, end); fields.next(); )
    if (fields.number === TEMPLATE_METRIC) yield member.read(fields.inner());
}

export function declarationsOf(metrics: Iterable<Metric>, depth = 0, size = { bytes: 0 }): Declaration[] {
  checkDepth(depth);
  return Array.from(metrics, (metric): Declaration => {
    const { name, alias = null, type, slot } = metric;
    if (name === '') throw malformed('a metric of a birth has no name');
    if (DataType[type] === undefined) throw malformed(`a metric has the unknown data type ${type}`);
    size.bytes += DEFINITION_BYTES + name.length;
    if (size.bytes > sparkplugLimits.birthBytes) throw overLimit("The size of a birth's definitions", '16 MiB');
    return slot === Slot.Template
      ? [name, alias, type, declarationsOf(membersOf(metric), depth + 1, size)]
      : [name, alias, type];
  });
}

export function sizeOf(declarations: readonly Declaration[] = []): number {
  return declarations.reduce((sum, [name, , , members]) => sum + DEFINITION_BYTES + name.length + sizeOf(members), 0);
}

/** Whether some alias means another metric in the later birth. */
export function isRemapped(earlier: readonly Declaration[], later: readonly Declaration[]): boolean {
  const names = new Map(earlier.map(([name, alias]) => [alias, name]));
  return later.some(([name, alias]) => alias !== null && (names.get(alias) ?? name) !== name);
}
