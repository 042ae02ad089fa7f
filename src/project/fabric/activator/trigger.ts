// Reads the rules of a ReflexEntities.json. A rule points to attributes, those to events, and those to a source. Here
// each such chain is followed to its end, so that a rule is left with one source and the names of its fields.
import * as z from 'zod';
import { CONDITION_FORMS, STATE_OF } from '../../../rules/reflex/conditions.js';
import { CONTAINER_NAME, Inexpressible, type ValueType } from '../../../rules/reflex/format.js';
import { readJson } from '../../../settings/json.js';

const argumentSchema = z.object({
  name: z.string().nullish(),
  kind: z.string().nullish(),
  value: z.union([z.string(), z.number(), z.boolean()]).nullish(),
  get arguments() {
    return z.array(argumentSchema).nullish();
  },
  get values() {
    return z.array(argumentSchema).nullish();
  },
});

const instanceSchema = z.object({
  templateId: z.string(),
  steps: z.array(z.object({ name: z.string(), rows: z.array(argumentSchema) })),
});

const entitySchema = z.object({
  uniqueIdentifier: z.string(),
  type: z.string(),
  payload: z.object({
    name: z.string().nullish(),
    description: z.string().nullish(),
    parentContainer: z.object({ targetUniqueIdentifier: z.string() }).nullish(),
    definition: z
      .object({
        type: z.string(),
        instance: z.string().nullish(),
        settings: z.object({ shouldRun: z.boolean().nullish() }).nullish(),
      })
      .nullish(),
    query: z.object({ queryString: z.string() }).nullish(),
    runSettings: z.object({ executionIntervalInSeconds: z.number().nullish() }).nullish(),
    queryParameters: z.array(z.object({ name: z.string(), type: z.string().nullish() })).nullish(),
    eventTimeSettings: z.object({ timeFieldName: z.string().nullish() }).nullish(),
    eventhouseItem: z.object({ itemId: z.string().nullish() }).nullish(),
    metadata: z.object({ eventstreamArtifactId: z.string().nullish() }).nullish(),
  }),
});

type Argument = z.infer<typeof argumentSchema>;
type Step = z.infer<typeof instanceSchema>['steps'][number];
export type ReadEntity = z.infer<typeof entitySchema>;

export type Constant = string | number | boolean;

/** A row or an argument. One that refers to a field has `field`. */
export interface Term {
  readonly kind: string;
  readonly value?: Constant;
  readonly field?: string;
  readonly items: readonly Term[];
  readonly parts: ReadonlyMap<string, Term>;
}

/** A condition, and the field that it tests, if it tests one. */
export interface Test {
  readonly field?: string;
  readonly condition: Term;
}

const PASSIVE_ROWS = ['Event', 'EventOptions', 'EachTime'];

function isState({ condition: { kind } }: Test): boolean {
  return (
    kind === 'TextLengthCondition' ||
    CONDITION_FORMS.some((form) => form.kind === kind && Object.values(STATE_OF).includes(form.name))
  );
}

function valueIn(row: Argument, name: string): string {
  const found = row.arguments?.find((argument) => argument.name === name);
  return String(found?.arguments ? valueIn(found, 'entityId') : (found?.value ?? ''));
}

/** One rule of Activator's. */
export class Trigger {
  /** Whether `export` wrote it. */
  readonly isOurs: boolean;
  readonly source: ReadEntity;
  readonly detection: Test;
  readonly filters: Test[] = [];
  /** Those that name its object. */
  readonly objectFields: string[] = [];
  /** Every field that it uses, with its type where that is known. */
  readonly fields = new Map<string, ValueType | undefined>();
  readonly defaults = new Map<string, Constant>();
  /** Its summary, its occurrence and its action, by their kinds. */
  readonly options = new Map<string, Term>();
  readonly actions: Term[] = [];
  private readonly sources = new Set<ReadEntity>();
  private hasReadAttribute = false;
  /** By the id of each attribute and event that has been read, the attribute's field. */
  private readonly known = new Map<string, string>();

  constructor(
    private readonly entities: ReadonlyMap<string, ReadEntity>,
    readonly entity: ReadEntity,
  ) {
    this.isOurs =
      entities.get(entity.payload.parentContainer?.targetUniqueIdentifier ?? '')?.payload.name === CONTAINER_NAME;
    const tests: Test[] = [];
    let selected: string | undefined;
    for (const step of this.stepsOf(entity.uniqueIdentifier, ['AttributeTrigger', 'EventTrigger'])) {
      if (step.name === 'ActStep') this.actions.push(...step.rows.map((row) => this.termOf(row)));
      else if (step.name.endsWith('DetectStep')) this.readRows(step, tests, selected);
      else {
        const field = this.readRows(step, this.filters);
        if (step.name === 'ScalarSelectStep') selected = field;
      }
    }
    // All of an event's tests must pass. Those on a state are as good as filters.
    const [detection = tests[0], another] = tests.filter((test) => !isState(test));
    if (!detection) throw new Inexpressible('It has no condition.');
    if (another) throw new Inexpressible('It waits for several changes at once.');
    if (this.sources.size !== 1) throw new Inexpressible('It does not read exactly one source.');
    this.detection = detection;
    this.filters.push(...tests.filter((test) => test !== detection));
    [this.source] = this.sources;
  }

  /** Puts a step's conditions into `tests`, and gives the field that it selects. */
  private readRows({ name, rows }: Step, tests: Test[], given?: string): string | undefined {
    let field = given;
    for (const row of rows) {
      const kind = row.kind ?? '';
      if (kind === 'Event') this.readEvent(valueIn(row, 'event'));
      if (PASSIVE_ROWS.includes(kind)) continue;
      if (kind === 'SourceReference') this.sources.add(this.entityOf(valueIn(row, 'entityId')));
      else if (kind === 'Attribute') field = this.fieldOf(valueIn(row, 'attribute'));
      else if (kind === 'EventField') field = this.use(valueIn(row, 'fieldName'));
      else if (kind === 'FieldIdMapping') {
        this.objectFields.push(this.use(valueIn(row, 'fieldName')));
        this.known.set(valueIn(row, 'idPart'), valueIn(row, 'fieldName'));
      } else if (kind === 'EventFieldWithDefault')
        this.defaults.set(valueIn(row, 'fieldName'), this.termOf(row).parts.get('default')?.value ?? '');
      else if (kind === 'TypeAssertion') this.use(field ?? '', valueIn(row, 'op'));
      else if (
        ['NumberSummary', 'ForNthTime', 'SustainedPeriodOption'].includes(kind) &&
        !this.options.has(kind) &&
        !name.includes('Filter')
      )
        this.options.set(kind, this.termOf(row));
      else if (kind === 'TextLengthCondition' || CONDITION_FORMS.some((form) => form.kind === kind)) {
        if (field !== undefined) this.use(field, /^(?:Number|Text|Logical)/.exec(kind)?.[0]);
        tests.push({ field, condition: this.termOf(row) });
      } else throw new Inexpressible(`Its '${kind}' in '${name}' is not supported.`);
    }
    return field;
  }

  private readEvent(id: string): void {
    if (this.known.has(id)) return;
    this.known.set(id, '');
    for (const step of this.stepsOf(id, ['SourceEvent', 'SplitEvent'])) this.readRows(step, this.filters);
  }

  private fieldOf(attribute: string): string {
    if (!this.known.has(attribute)) {
      this.known.set(attribute, '');
      const tests: Test[] = [];
      const optionsBefore = this.options.size;
      let field: string | undefined;
      for (const step of this.stepsOf(attribute, ['BasicEventAttribute'])) field = this.readRows(step, tests, field);
      // The first attribute to be read is the one that the rule watches, so its filters and summary become the rule's.
      if (this.hasReadAttribute && (tests.length > 0 || this.options.size > optionsBefore))
        throw new Inexpressible('It uses a second attribute that is filtered or summarized.');
      this.hasReadAttribute = true;
      this.filters.push(...tests);
      this.known.set(attribute, field ?? '');
    }
    return this.use(this.known.get(attribute) ?? '');
  }

  private use(field: string, type?: string): string {
    if (field === '') throw new Inexpressible('One of its attributes names no field.');
    const isType = type === 'Number' || type === 'Text' || type === 'Logical';
    this.fields.set(field, isType ? type : this.fields.get(field));
    return field;
  }

  private termOf(argument: Argument): Term {
    const { kind, value } = argument;
    const reference = { kind: kind ?? '', items: [], parts: new Map() };
    if (kind === 'AttributeReference') return { ...reference, field: this.fieldOf(valueIn(argument, 'entityId')) };
    if (kind === 'EventFieldReference') return { ...reference, field: this.use(valueIn(argument, 'fieldName')) };
    return {
      kind: kind ?? '',
      value: value ?? undefined,
      items: (argument.values ?? []).map((item) => this.termOf(item)),
      parts: new Map(argument.arguments?.map((part) => [part.name ?? '', this.termOf(part)])),
    };
  }

  private entityOf(id: string): ReadEntity {
    const entity = this.entities.get(id);
    if (!entity) throw new Inexpressible(`It refers to ${id || 'something'}, which the file lacks.`);
    return entity;
  }

  private stepsOf(id: string, templates: readonly string[]): Step[] {
    const instance = this.entityOf(id).payload.definition?.instance ?? '';
    const { templateId, steps } = readJson(instance, instanceSchema, 'Its definition');
    if (!templates.includes(templateId)) throw new Inexpressible(`Its '${templateId}' is not supported.`);
    return steps;
  }
}

/** The file's entities by their ids. */
export function entitiesIn(text: string): Map<string, ReadEntity> {
  const entities = readJson(text, z.array(entitySchema), 'The file');
  return new Map(entities.map((entity) => [entity.uniqueIdentifier, entity]));
}
