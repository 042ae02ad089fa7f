import { EdgehouseError } from '../../core/errors.js';
import { TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import type { Catalog } from '../../engine/binder/catalog.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import type { RuleDefinition } from '../definition.js';
import { bindingOf, type Fields, type Recipients } from './binding.js';
import { occurrenceOf, summaryOf } from './detection.js';
import { type Feed, feedOf, schemaOf, valueTypeOf } from './feed.js';
import {
  CONTAINER_NAME,
  type Entity,
  guidOf,
  Inexpressible,
  instanceOf,
  millisecondsOf,
  type Row,
  reference,
  row,
  scalars,
} from './format.js';

export interface ReflexOptions {
  readonly catalog: Catalog;
  readonly workspaceId: string;
  /** The KQL database. */
  readonly itemId: string;
  /** Where Activator starts to read. */
  readonly now: Ticks;
  /** By the name of their action. */
  readonly emails: ReadonlyMap<string, Recipients>;
  /** Who gets a Teams message from a rule that sends no email. */
  readonly teams?: string;
}

export interface Remark {
  readonly rule: string;
  readonly text: string;
}

export interface Reflex {
  readonly entities: Entity[];
  readonly exported: number;
  readonly refusals: Remark[];
  /** Where an exported rule will differ. */
  readonly notes: Remark[];
}

const POLL_SECONDS = 60;
const LATE_SECONDS = 120;

const MISSING_KEYS = [
  'fireOnFirst',
  'recoversAt',
  'suppressFor',
  'repeatEvery',
  'notifyResolved',
  'expectedObjects',
  'expireAfter',
] as const;

/** The content of ReflexEntities.json for the rules that Activator can express, which must have been checked. */
export function toReflex(rules: readonly RuleDefinition[], options: ReflexOptions): Reflex {
  const container = guidOf(options.itemId);
  const entities: Entity[] = [
    { uniqueIdentifier: container, type: 'container-v1', payload: { name: CONTAINER_NAME, type: 'kqlQueries' } },
  ];
  const [refusals, notes]: Remark[][] = [[], []];
  for (const rule of rules) {
    try {
      const translation = new Translation(rule, container, options);
      entities.push(...translation.entities.values());
      notes.push(...translation.notes.map((text) => ({ rule: rule.name, text })));
    } catch (error) {
      if (error instanceof EdgehouseError)
        refusals.push({ rule: rule.name, text: `Its query for Activator fails. ${error.reason}` });
      else if (error instanceof Inexpressible) refusals.push({ rule: rule.name, text: error.message });
      else throw error;
    }
  }
  return { entities, exported: rules.length - refusals.length, refusals, notes };
}

/** One rule, with a source and an object of its own. */
class Translation {
  readonly entities = new Map<string, Entity>();
  readonly notes: string[] = [];
  private parentObject: object | undefined;

  constructor(
    private readonly rule: RuleDefinition,
    private readonly container: string,
    private readonly options: ReflexOptions,
  ) {
    const missing = MISSING_KEYS.filter((key) => rule[key] !== undefined && rule[key] !== false);
    if (missing.length > 0)
      throw new Inexpressible(`Activator has nothing like ${missing.map((key) => `'${key}'`).join(' or ')}.`);
    if (rule.table === undefined) this.addQueryRule(rule.query ?? '');
    else this.addTableRule(feedOf(rule, rule.table, options.catalog));
  }

  private addQueryRule(query: string): void {
    const { splitColumn, every = '5m', property } = this.rule;
    if (splitColumn !== undefined) {
      throw new Inexpressible(
        "Activator alerts on each row of each run, and not once when an object appears, as 'splitColumn' asks.",
      );
    }
    const seconds = millisecondsOf(every) / 1000;
    if (seconds < POLL_SECONDS || !Number.isInteger(seconds)) {
      throw new Inexpressible(
        "Its 'every' must be whole seconds and at least a minute, the shortest that Microsoft shows.",
      );
    }
    const columns = schemaOf(query, this.options.catalog).map(({ name }) => name);
    const event = this.addSource(query, seconds, { queryParameters: [] });
    if (!columns.includes('time') && this.shows('time')) this.notes.push('{time} is left empty.');
    const referenceTo: Fields['referenceTo'] = (fieldName) => ({
      kind: 'EventFieldReference',
      arguments: scalars({ fieldName }),
    });
    this.addRule(
      'EventTrigger',
      { columns, roles: { value: property }, referenceTo },
      {
        FieldsDefaultsStep: [eventSelector(event)],
        EventDetectStep: [row('OnEveryValue', [])],
      },
    );
  }

  private addTableRule({ query, schema, roles, timeColumn, objectColumn, watchedColumn, detection }: Feed): void {
    const { rule, options } = this;
    const [summary, occurrence] = [summaryOf(rule), occurrenceOf(rule)];
    const end = options.now - (options.now % TICKS_PER_SECOND);
    const event = this.addSource(query, POLL_SECONDS, {
      queryParameters: [
        {
          name: 'startTime',
          type: 'DURATION_START',
          value: formatIsoDatetime(end - BigInt(POLL_SECONDS) * TICKS_PER_SECOND),
        },
        { name: 'endTime', type: 'DURATION_END', value: formatIsoDatetime(end) },
      ],
      eventTimeSettings: { timeFieldName: timeColumn, ingestionDelayInSeconds: LATE_SECONDS, timeZone: 'UTC' },
    });
    const split = this.addObject(event, objectColumn);
    const attributeOf = (fieldName: string): string =>
      this.addView(['attribute', fieldName], fieldName, 'Attribute', 'BasicEventAttribute', {
        EventSelectStep: [eventSelector(split), row('EventField', scalars({ fieldName }), 'EventFieldSelector')],
        EventComputeStep: [typeAssertion(valueTypeOf(schema, fieldName) ?? 'Text')],
      });
    if (rule.timeColumn !== undefined)
      this.notes.push(`a row that comes over ${LATE_SECONDS} seconds after its '${timeColumn}' may be missed.`);
    if (valueTypeOf(schema, watchedColumn) === 'Text')
      this.notes.push('Activator skips empty texts, and may ignore case.');
    if (rule.summarize && (rule.message === undefined || this.shows('value')))
      this.notes.push('the notice shows the latest value, and not the summary.');
    const referenceTo: Fields['referenceTo'] = (column) => ({
      kind: 'AttributeReference',
      arguments: scalars({ entityId: attributeOf(column) }),
    });
    const selector = row(
      'Attribute',
      [reference('attribute', 'AttributeReference', attributeOf(watchedColumn))],
      'AttributeSelector',
    );
    this.addRule(
      'AttributeTrigger',
      { columns: schema.map(({ name }) => name), roles, referenceTo },
      {
        ScalarSelectStep: [selector, ...summary],
        ScalarDetectStep: [detection, occurrence],
      },
    );
  }

  private shows(placeholder: string): boolean {
    const { subject, headline, message } = this.rule;
    return new RegExp(`[{@]\\s*${placeholder}\\b`).test([subject, headline, message].join(' '));
  }

  /** Gives the id of its events. */
  private addSource(queryString: string, executionIntervalInSeconds: number, timing: object): string {
    const { itemId, workspaceId } = this.options;
    const entityId = this.add(['source'], 'kqlSource-v1', () => ({
      name: `${this.rule.name} query`,
      runSettings: { executionIntervalInSeconds },
      query: { queryString },
      eventhouseItem: { itemId, workspaceId, itemType: 'KustoDatabase' },
      ...timing,
      metadata: { workspaceId, measureName: '', querySetId: '', queryId: '' },
    }));
    return this.addView(['events'], `${this.rule.name} events`, 'Event', 'SourceEvent', {
      SourceEventStep: [row('SourceReference', scalars({ entityId }), 'SourceSelector')],
    });
  }

  /** What is added after it belongs to the object. Gives the id of the events by object. */
  private addObject(event: string, fieldName: string): string {
    const { name } = this.rule;
    const id = this.add(['object'], 'timeSeriesView-v1', () => ({
      name: `${name} objects`,
      definition: { type: 'Object' },
    }));
    this.parentObject = { targetUniqueIdentifier: id };
    const identity = this.addView(['identity'], `${fieldName} id`, 'Attribute', 'IdentityPartAttribute', {
      IdPartStep: [typeAssertion('Text')],
    });
    return this.addView(['split'], `${name} events by object`, 'Event', 'SplitEvent', {
      SplitEventStep: [
        eventSelector(event),
        row('FieldIdMapping', [...scalars({ fieldName }), reference('idPart', 'AttributeReference', identity)]),
        row('EventOptions', scalars({ isAuthoritative: true }), 'SplitEventOptions'),
      ],
    });
  }

  private addRule(template: string, fields: Fields, steps: Record<string, Row[]>): void {
    const { name, description, actions = [] } = this.rule;
    const { emails, teams } = this.options;
    const addresses = (kind: keyof Recipients): string[] => [
      ...new Set(actions.flatMap((action) => emails.get(action)?.[kind] ?? [])),
    ];
    const email = { to: addresses('to'), cc: addresses('cc') };
    const shouldRun = email.to.length > 0 || teams !== undefined;
    for (const action of actions)
      if (!emails.has(action)) this.notes.push(`the action '${action}' is not carried over.`);
    if (this.rule.severity !== undefined) this.notes.push("its 'severity' is not carried over.");
    if (!shouldRun)
      this.notes.push('it is stopped, as it has nobody to notify. Name someone with --teams, or in Fabric.');
    const all = { ...steps, ActStep: [bindingOf(this.rule, fields, email, teams)] };
    this.add(['rule'], 'timeSeriesView-v1', (id) => ({
      name,
      description,
      definition: {
        type: 'Rule',
        instance: instanceOf(id, template, all),
        settings: { shouldRun, shouldApplyRuleOnUpdate: false },
      },
    }));
  }

  private addView(
    keys: string[],
    name: string,
    type: 'Event' | 'Attribute',
    template: string,
    steps: Record<string, Row[]>,
  ): string {
    return this.add(keys, 'timeSeriesView-v1', (id) => ({
      name,
      definition: { type, instance: instanceOf(id, template, steps) },
    }));
  }

  private add(keys: readonly string[], type: Entity['type'], payloadOf: (id: string) => object): string {
    const { container, parentObject } = this;
    const id = guidOf(container, this.rule.name, ...keys);
    const payload = { ...payloadOf(id), parentObject, parentContainer: { targetUniqueIdentifier: container } };
    this.entities.set(id, { uniqueIdentifier: id, type, payload });
    return id;
  }
}

function eventSelector(event: string): Row {
  return row('Event', [reference('event', 'EventReference', event)], 'EventSelector');
}

function typeAssertion(op: string): Row {
  return row('TypeAssertion', scalars({ op, format: '' }));
}
