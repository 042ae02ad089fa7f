// A rule of Activator's as one of ours: the inverse of rules/reflex/export.ts, and also the forms that Activator's designer writes.
import { parseExpression } from '../../../parser/parse.js';
import { piecesOf, withoutRender } from '../../../parser/pieces.js';
import { quoteName } from '../../../parser/quote.js';
import type { RuleDefinition } from '../../../rules/definition.js';
import { STATE_OF } from '../../../rules/reflex/conditions.js';
import { objectIdOf, valueTypeOf } from '../../../rules/reflex/feed.js';
import { Inexpressible } from '../../../rules/reflex/format.js';
import { asTemplate } from '../../../rules/template.js';
import { type Events, inlined, type QueryEvents, type TableEvents } from './events.js';
import type { Term, Test, Trigger } from './trigger.js';
import { type Condition, conditionBehind, conditionOf, literalOf, modifiersOf, testOf } from './when.js';

export interface ImportedRule {
  readonly definition: RuleDefinition;
  /** Where it differs from Activator's. */
  readonly notes: readonly string[];
}

const CONVERSIONS = { Number: 'todouble', Text: 'tostring', Logical: 'tobool' };
const WRITTEN_AMOUNT = /^toreal\((.*)\)$|^iff\(isnull\((.*)\), real\(null\), 1\.0\)$/s;

/** The name that the text is, in brackets or not, or else the text. */
function bare(kql: string): string {
  const expression = parseExpression({ text: kql });
  return expression.kind === 'name' ? expression.text : kql;
}

function conjunction(terms: readonly string[]): string | undefined {
  const enclosed = terms.map((term) => (terms.length > 1 && piecesOf(term, 'or').length > 1 ? `(${term})` : term));
  return enclosed.join(' and ') || undefined;
}

class Translation {
  readonly notes: string[] = [];
  /** The fields that `{object}`, `{value}` and `{time}` stand for. */
  private readonly roles = new Map<string | undefined, string>();

  constructor(
    private readonly trigger: Trigger,
    private readonly events: Events,
    private readonly name: string,
  ) {}

  definition(): RuleDefinition {
    const { events, name, trigger } = this;
    const keys = 'table' in events ? this.onTable(events) : this.onQuery(events);
    return { name, description: trigger.entity.payload.description || undefined, ...keys, ...this.notice() };
  }

  private onTable(events: TableEvents): Partial<RuleDefinition> {
    const { trigger } = this;
    const { table, computed, timeField } = events;
    const { summarize, andStays, everyNthTime } = modifiersOf(trigger);
    const watched = trigger.detection.field;
    let condition = this.conditionOf(trigger.detection);
    const written = trigger.isOurs ? computed.get(watched ?? '') : undefined;
    if (written !== undefined && watched?.startsWith('Passes')) condition = conditionBehind(written, condition);
    if (written !== undefined && watched?.startsWith('Amount'))
      condition = {
        ...condition,
        property: WRITTEN_AMOUNT.exec(written)?.slice(1).join('').replace(/^1$/, '') || undefined,
      };
    // `export` puts a rule's own filter in parentheses, and then drops nulls, first of its value. A rule drops them itself.
    const [nullTests, given] = [true, false].map((wanted) =>
      events.filters.filter((filter) => wanted === (trigger.isOurs && filter.startsWith('isnotnull('))),
    );
    const property = condition.property ?? nullTests.at(-2)?.slice('isnotnull('.length, -1) ?? this.plainValue();
    const filters = [...given, ...this.filters()];
    const isIngestionTime = computed.get(timeField ?? '') === 'ingestion_time()';
    if (timeField !== undefined && computed.has(timeField) && !isIngestionTime)
      this.notes.push(`It goes by the time of ingestion, as '${timeField}' is no column of the table.`);
    this.roles.set(timeField, '{time}').set(property && bare(property), '{value}');
    const splits = trigger.objectFields.flatMap((field) => this.columnsOf(field, events));
    return {
      table,
      where: conjunction(filters.map((filter) => inlined(filter, events))),
      splitColumn: splits.length > 1 ? splits : splits[0],
      timeColumn: computed.has(timeField ?? '') ? undefined : timeField,
      property: property && bare(inlined(property, events)),
      summarize,
      when: { [condition.name]: condition.operand },
      andStays,
      everyNthTime,
    };
  }

  /** The columns that an object's id is made of. */
  private columnsOf(field: string, { computed }: TableEvents): string[] {
    const kql = computed.get(field);
    if (kql === undefined) return [field];
    this.roles.set(field, '{object}');
    const columns = [...kql.matchAll(/tostring\((\w+|\['(?:[^'\\]|\\.)*'\])\)/g)].map(([, name]) => bare(name));
    if (kql === objectIdOf(columns) && !columns.some((name) => computed.has(name))) return columns;
    throw new Inexpressible(`Its objects are named by '${field}', which is no column of the table.`);
  }

  private onQuery({ query, every, schema }: QueryEvents): Partial<RuleDefinition> {
    const { trigger } = this;
    if (trigger.options.size > 0)
      throw new Inexpressible(
        "A summary, a count or 'stays' needs a table to watch, and its source's query does more than filter one.",
      );
    const condition = this.conditionOf(trigger.detection);
    const tests = [...this.filters(), testOf(condition)].filter((test) => test !== 'true');
    const stages = tests.map((test) => `| where ${test}`);
    const isChange = condition.name in STATE_OF;
    const splits = [...trigger.objectFields];
    if (isChange) {
      this.notes.push("It alerts when an object appears in its query's result, also on the first run.");
      if (splits.length === 0) {
        let name = 'Object';
        while (schema.some((field) => field.name === name)) name += '_';
        splits.push(name);
        stages.push(`| extend ${name} = "all"`);
      }
    }
    const property = this.plainValue();
    return {
      query: stages.length === 0 ? query : [withoutRender(query), ...stages].join('\n'),
      every,
      splitColumn: !isChange ? undefined : splits.length > 1 ? splits : splits[0],
      property: property && bare(property),
    };
  }

  private filters(): string[] {
    return this.trigger.filters.map((test) => {
      const condition = this.conditionOf(test);
      if (condition.name in STATE_OF) throw new Inexpressible('One of its filters waits for a change.');
      if (this.trigger.objectFields.length > 0 && test.field !== this.trigger.detection.field)
        this.notes.push(`Its filter tests '${test.field}' in the same row, and not the object's latest value.`);
      return testOf(condition);
    });
  }

  private conditionOf({ field, condition }: Test): Condition {
    const isAboutRows = /Heartbeat|OnEveryValue/.test(condition.kind) && !this.trigger.isOurs;
    const property = field === undefined || isAboutRows ? undefined : this.kqlOf(field);
    const { events } = this;
    return conditionOf(condition, property, (other) =>
      'table' in events ? inlined(this.kqlOf(other), events) : this.kqlOf(other),
    );
  }

  /** With the type and the default that Activator gives it. */
  private kqlOf(field: string): string {
    const { schema } = this.events;
    const [column, ...path] = schema.some(({ name }) => name === field) ? [field] : field.split('.');
    const given = quoteName(column) + path.map((key) => `[${literalOf(key)}]`).join('');
    const wanted = this.trigger.fields.get(field);
    const needsConversion = wanted !== undefined && wanted !== valueTypeOf(schema, field) && !this.trigger.isOurs;
    const typed = needsConversion ? `${CONVERSIONS[wanted]}(${given})` : given;
    const fallback = this.trigger.defaults.get(field);
    if (fallback === undefined) return typed;
    if (typeof fallback === 'number') return `coalesce(todouble(${given}), real(${fallback}))`;
    return `coalesce(${typed}, ${literalOf(fallback)})`;
  }

  /** `export` gives a rule with no message one of its object and its value. These are that message's fields. */
  private plainMessage(): string[] | undefined {
    const { isOurs, actions, objectFields } = this.trigger;
    const items = actions[0]?.parts.get('optionalMessage')?.items ?? [];
    const shape = items
      .map(({ field, value }) => (field === undefined ? value : objectFields.includes(field) ? '{object}' : '{value}'))
      .join('');
    const isPlain = isOurs && ['', '{object}', '{value}', '{object}: {value}'].includes(shape);
    return isPlain
      ? items.flatMap(({ field }) => (field === undefined || objectFields.includes(field) ? [] : field))
      : undefined;
  }

  private plainValue(): string | undefined {
    return this.plainMessage()?.map(quoteName)[0];
  }

  private placeholderOf(field: string): string | undefined {
    const { events } = this;
    const isColumn =
      events.schema.some(({ name }) => name === field) && !('table' in events && events.computed.has(field));
    if (isColumn && !/[{}"':]/.test(field)) return `{${field}}`;
    if (!this.roles.has(field)) this.notes.push(`Its notice does not show '${field}', which is no column of its rows.`);
    return this.roles.get(field);
  }

  private notice(): Partial<RuleDefinition> {
    const [action] = this.trigger.actions;
    const itemsOf = (key: string): readonly Term[] => action?.parts.get(key)?.items ?? [];
    const template = (key: string): string | undefined => {
      const pieces = itemsOf(key).map(({ field, value = '' }) =>
        field === undefined ? asTemplate(String(value)) : this.placeholderOf(field),
      );
      const text = pieces.join('');
      const isDefault = key === 'optionalMessage' ? this.plainMessage() : text === asTemplate(this.name);
      return isDefault || text.trim() === '' ? undefined : text;
    };
    const shown = itemsOf('additionalInformation').flatMap(({ parts }) => parts.get('reference')?.field ?? []);
    const context = [...new Set(shown)].filter((field) => this.placeholderOf(field) === `{${field}}`);
    return {
      subject: template('subject'),
      headline: template('headline'),
      message: template('optionalMessage'),
      context: context.length > 0 ? context : undefined,
    };
  }
}

/** Its actions are not part of the definition, as they need addresses and secrets that the file lacks. */
export function fromTrigger(trigger: Trigger, events: Events, name: string): ImportedRule {
  const translation = new Translation(trigger, events, name);
  return { definition: translation.definition(), notes: [...new Set(translation.notes)] };
}
