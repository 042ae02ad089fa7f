import { type Batch, rowAt } from '../columns/batch.js';
import { Dictionary } from '../columns/dictionary.js';
import type { Schema, Ticks } from '../core/types.js';
import { columnIndex } from '../engine/binder/row.js';
import { converter } from '../values/convert.js';
import { toDynamic } from '../values/dynamic.js';
import type { Arena } from '../values/packed/arena.js';
import { Tag } from '../values/packed/layout.js';
import { packAs, packText } from '../values/packed/pack.js';
import { type Bag, type Dynamic, missingValue, RowBag, type Value } from '../values/value.js';
import type { Alert, AlertState } from './alert.js';
import type { AlertIds } from './alert-ids.js';
import type { RuleDefinition } from './definition.js';
import { atKey } from './rule-error.js';
import { compileTemplate, displayText, type Template } from './template.js';

/** What the alerts of one rule have in common. */
export interface Wording {
  readonly definition: RuleDefinition;
  readonly schema: Schema;
  /** The place of each column, which the alerts' rows share. */
  readonly places: ReadonlyMap<string, number>;
  /** The columns' names, packed, from code 1 on. */
  readonly keys: Dictionary;
  readonly message: Template;
  readonly subject?: Template;
  readonly headline?: Template;
  readonly isOutage?: boolean;
}

/** What sets one alert apart from the others of its rule. */
export interface Finding {
  readonly state: AlertState;
  readonly object: string;
  readonly time: Ticks;
  readonly value: Dynamic;
  /** In the order of the wording's schema. */
  readonly values: readonly Value[];
}

/** `situation` stands in for a message that is not given: "Celsius is above 80". */
export function bindWording(definition: RuleDefinition, schema: Schema, situation: string): Wording {
  const names = schema.map((field) => field.name);
  const template = (key: 'message' | 'subject' | 'headline'): Template | undefined => {
    const text = definition[key];
    return text === undefined ? undefined : atKey(definition, [key], () => compileTemplate(text, names));
  };
  definition.context?.forEach((text, index) => {
    atKey(definition, ['context', index], () => columnIndex(schema, { text }));
  });
  const plain: Template = ({ object, value }) =>
    `${object === '' ? '' : `${object}: `}${situation}${value === null ? '' : ` (${displayText(value)})`}`;
  const message = template('message') ?? plain;
  const places = new Map(names.map((name, index) => [name, index]));
  const keys = new Dictionary('string');
  for (const name of names) keys.append(name);
  return { definition, schema, places, keys, message, subject: template('subject'), headline: template('headline') };
}

/** For what a rule has to say that is no result of its test. Its templates describe that result, so none is used. */
export function noticeWording({ name, severity, actions }: RuleDefinition, schema: Schema, text: string): Wording {
  return bindWording({ name, severity, actions }, schema, text);
}

/** A row that outlasts its batch, and its schema. */
export function bagAt(batch: Batch, schema: Schema, row: number): Bag {
  return new Map(
    rowAt(batch, schema, row).map((value, index) => [schema[index].name, toDynamic(value, schema[index].type)]),
  );
}

export function valuesOf(row: Bag, schema: Schema): Value[] {
  return schema.map(({ name, type }) => converter('dynamic', type)?.(row.get(name) ?? null) ?? missingValue(type));
}

const NO_ACTIONS: readonly string[] = [];

/** Works out its row and its texts when they are asked for. */
export class RaisedAlert implements Alert {
  readonly rule: string;
  readonly state: AlertState;
  readonly object: string;
  readonly time: Ticks;
  readonly value: Dynamic;
  readonly actions: readonly string[];
  private readonly values: readonly Value[];
  json: string | undefined = undefined;
  private bag: Bag | undefined = undefined;
  private text: string | undefined = undefined;
  private idText: string | undefined = undefined;
  private ids: AlertIds | undefined = undefined;
  private sequence = 0;

  constructor(
    private readonly wording: Wording,
    finding: Finding,
  ) {
    this.rule = wording.definition.name;
    this.state = finding.state;
    this.object = finding.object;
    this.time = finding.time;
    this.value = finding.value;
    this.actions = wording.definition.actions ?? NO_ACTIONS;
    this.values = finding.values;
  }

  /** Gives it its id, once the order of a call's alerts is settled. */
  number(ids: AlertIds, sequence: number): void {
    this.ids = ids;
    this.sequence = sequence;
  }

  get id(): string {
    return (this.idText ??= this.ids?.text(this.time, this.sequence)) ?? '';
  }

  set id(text: string) {
    this.idText = text;
  }

  /** Appends `id` without making it, and gives where it starts. */
  packId(arena: Arena): number {
    return this.ids ? this.ids.pack(arena, this.time, this.sequence) : packText(arena, this.id);
  }

  /** The same for `row`. */
  packRow(arena: Arena): number {
    const { schema, keys } = this.wording;
    const start = arena.open();
    for (let index = 0; index < schema.length; index++) {
      arena.appendValue(keys.arena.view, keys.starts[index + 1]);
      packAs(arena, this.values[index], schema[index].type);
    }
    arena.close(start, Tag.Bag);
    return start;
  }

  get row(): Bag {
    const { schema, places } = this.wording;
    return (this.bag ??= new RowBag(
      places,
      this.values.map((value, index) => toDynamic(value, schema[index].type)),
    ));
  }

  get message(): string {
    return (this.text ??= this.worded(this.wording.message));
  }

  get isOutage(): boolean | undefined {
    return this.wording.isOutage;
  }

  get severity(): string | undefined {
    return this.wording.definition.severity?.toString();
  }

  get subject(): string | undefined {
    return this.wording.subject && this.worded(this.wording.subject);
  }

  get headline(): string | undefined {
    return this.wording.headline && this.worded(this.wording.headline);
  }

  get context(): Bag | undefined {
    const names = this.wording.definition.context;
    return names && new Map(names.map((name) => [name, this.row.get(name) ?? null]));
  }

  /** A template describes the trouble, so on its own it would make a resolved notice read like a new alert. */
  private worded(template: Template): string {
    return this.state === 'resolved' ? `Resolved: ${template(this)}` : template(this);
  }
}
