// Imports an Activator: finds what each of its rules reads in the project, and has the rule translated and checked.
import { invalid, unsupported } from '../../../core/errors.js';
import type { Field, ScalarType } from '../../../core/types.js';
import { parseMapping } from '../../../formats/mapping.js';
import { type RuleDefinition, ruleSchema } from '../../../rules/definition.js';
import { NOBODY, type ValueType } from '../../../rules/reflex/format.js';
import { RuleEngine } from '../../../rules/rule-engine.js';
import { checked } from '../../../settings/json.js';
import { checkRuleTable } from '../../check.js';
import { readText } from '../../files.js';
import { belongsElsewhere, type Context, unusedName } from '../context.js';
import { type Eventstream, recordedColumns, type StreamNode } from '../eventstream.js';
import { type Item, isSameId } from '../workspace.js';
import { fromTrigger } from './definition.js';
import { type Events, eventsOfQuery, type TableEvents } from './events.js';
import { entitiesIn, type ReadEntity, type Term, Trigger } from './trigger.js';

const COLUMN_TYPES: Record<ValueType, ScalarType> = { Number: 'real', Text: 'string', Logical: 'bool' };
const RETENTION = '1d';

export interface Rule {
  readonly definition: RuleDefinition;
  /** The settings of the action that it had, for the owner to finish. */
  readonly action?: { readonly email: object } | { readonly teams: object };
}

function destinationOf(source: ReadEntity, item: Item, streams: readonly Eventstream[]): [Eventstream, StreamNode] {
  const all = streams.flatMap((stream) =>
    stream.destinations
      .filter(({ type }) => type === 'Activator')
      .map((node): [Eventstream, StreamNode] => [stream, node]),
  );
  const found =
    all.find(([, { id }]) => id === source.uniqueIdentifier) ??
    all.find(
      ([stream, { properties }]) =>
        isSameId(stream.item.id, source.payload.metadata?.eventstreamArtifactId) &&
        (!item.id || isSameId(item.id, properties?.itemId)),
    );
  if (!found) throw invalid('The Eventstream that feeds it is not in the export.');
  return found;
}

/** A table that already gets the same events, with these fields under their own names. */
function tableBeside(
  stream: Eventstream,
  destination: StreamNode,
  fields: readonly string[],
  { database }: Context,
): string | undefined {
  const inputsOf = ({ inputNodes }: StreamNode): string => JSON.stringify(inputNodes);
  const [, table] =
    [...stream.tables].find(([node, name]) => {
      const { schema, settings } = database.table(name);
      const stored = settings.mappings.find((mapping) => mapping.name === node.properties?.mappingRuleName);
      const mapped = stored && parseMapping(stored.kind, stored.json).columns;
      const hasField = (field: string): boolean =>
        schema.some((column) => column.name === field) &&
        (!mapped ||
          mapped.some(({ column, path, transform }) => column === field && String(path) === field && !transform));
      return inputsOf(node) === inputsOf(destination) && fields.every(hasField);
    }) ?? [];
  return table;
}

/** `triggers` are all that read the same source. */
async function eventsOfStream(
  triggers: readonly Trigger[],
  item: Item,
  streams: readonly Eventstream[],
  context: Context,
): Promise<TableEvents> {
  const [stream, destination] = destinationOf(triggers[0].source, item, streams);
  const columns = new Map<string, Field>();
  for (const [name, type] of triggers.flatMap(({ fields }) => [...fields])) {
    const known = columns.get(name)?.type ?? 'dynamic';
    columns.set(name, { name, type: known === 'dynamic' && type ? COLUMN_TYPES[type] : known });
  }
  for (const name of triggers.flatMap(({ objectFields }) => objectFields)) columns.set(name, { name, type: 'string' });
  let table = tableBeside(stream, destination, [...columns.keys()], context);
  if (table === undefined) {
    const schema = columns.size > 0 ? [...columns.values()] : recordedColumns(destination);
    if (schema.length === 0)
      throw invalid('Neither it nor its Eventstream names a field, so its events have no table.');
    table = await stream.addTable(destination, schema, RETENTION);
    context.report.add(
      'Changed',
      `the events of '${stream.item.name}'`,
      `Rules watch a table, so the fields that they use are kept in '${table}' for ${RETENTION}.`,
    );
  }
  return { table, schema: context.database.table(table).schema, filters: [], computed: new Map() };
}

function actionOf({ kind, parts }: Term): Rule['action'] {
  const addresses = (key: string): string[] =>
    (parts.get(key)?.items ?? []).flatMap(({ value }) => (typeof value === 'string' && value !== NOBODY ? value : []));
  const [to, cc] = [addresses('sentTo'), addresses('copyTo')];
  if (kind === 'EmailMessage')
    return {
      email: { host: 'smtp.example.com', from: 'edgehouse@example.com', to, cc: cc.length > 0 ? cc : undefined },
    };
  // biome-ignore lint/suspicious/noTemplateCurlyInString: edgehouse.yaml reads the environment so.
  return kind === 'TeamsMessage' && addresses('recipients').length > 0 ? { teams: { url: '${TEAMS_URL}' } } : undefined;
}

/** Adds to `rules`. */
export async function importActivator(
  item: Item,
  streams: readonly Eventstream[],
  rules: Rule[],
  context: Context,
): Promise<void> {
  const { database, databases, report } = context;
  const entities = entitiesIn(readText(item.path));
  const nameOf = ({ payload }: ReadEntity): string => payload.name?.trim().slice(0, 190) || 'rule';
  const triggers: Trigger[] = [];
  for (const entity of [...entities.values()].filter(({ payload }) => payload.definition?.type === 'Rule')) {
    const trigger = await report.orLeaveOut(`the rule '${nameOf(entity)}'`, () => new Trigger(entities, entity));
    if (trigger) triggers.push(trigger);
  }
  const readEvents = async (source: ReadEntity): Promise<Events> => {
    const readers = triggers.filter((trigger) => trigger.source === source);
    if (source.type === 'eventstreamSource-v1') return eventsOfStream(readers, item, streams, context);
    if (source.type !== 'kqlSource-v1') throw unsupported(`A source of the type '${source.type}'`);
    const other = databases.otherThan(source.payload.eventhouseItem?.itemId);
    if (other !== undefined) throw belongsElsewhere(other);
    return eventsOfQuery(source, database);
  };
  const eventsBySource = new Map<ReadEntity, Promise<Events>>();
  const checker = new RuleEngine({ catalog: database, origin: '', onError: () => {} });
  for (const trigger of triggers) {
    const { source, entity, actions } = trigger;
    const subject = `the rule '${nameOf(entity)}'`;
    await report.orLeaveOut(subject, async () => {
      const events = eventsBySource.get(source) ?? readEvents(source);
      eventsBySource.set(source, events);
      const name = unusedName(nameOf(entity), (each) => rules.some(({ definition }) => definition.name === each));
      const { definition, notes } = fromTrigger(trigger, await events, name);
      checkRuleTable(definition);
      checker.check(checked(definition, ruleSchema, 'It'));
      const [action] = actions.flatMap((term) => actionOf(term) ?? []);
      rules.push({ definition, action });
      if (name !== nameOf(entity))
        report.add('Changed', subject, `It is named '${name}', as another rule has its name.`);
      for (const note of notes) report.add('Changed', subject, note);
      if (entity.payload.definition?.settings?.shouldRun === false)
        report.add('Changed', subject, 'It was stopped in Fabric, and runs here.');
      if (action)
        report.add(
          'To do',
          subject,
          'It notifies nobody until you fill in its action, which is a comment in edgehouse.yaml.',
        );
      for (const { kind, parts } of actions) {
        if (kind !== 'EmailMessage' && kind !== 'TeamsMessage')
          report.add('Left out', `the action of ${subject}`, `'${kind}' runs only in Fabric.`);
        if (parts.get('bCCTo')?.items.length)
          report.add('Left out', `the blind copies of ${subject}`, 'An e-mail action has none.');
      }
    });
  }
}
