// An Eventstream is a graph from sources to destinations. Each way through it that ends in a table becomes one of our
// sources, on a topic that stands for where the way begins. One with operators goes through a table and a policy.
import * as z from 'zod';
import { invalid, overLimit, unsupported } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import { quoteName } from '../../parser/quote.js';
import { schemaOf } from '../../rules/reflex/feed.js';
import { readJson } from '../../settings/json.js';
import { readText } from '../files.js';
import type { Config } from '../schema.js';
import { belongsElsewhere, type Context, unusedName } from './context.js';
import { pathText, type Stage, stageOf, typeOf, widened } from './operators.js';
import { runScript } from './script.js';
import type { Item } from './workspace.js';

const MAX_STEPS = 1000;
const ARRIVAL_COLUMNS = ['EventEnqueuedUtcTime', 'EventProcessedUtcTime'];

const columnsSchema = z.array(z.object({ name: z.string(), type: z.string().nullish() }));
const nodeSchema = z.object({
  id: z.string().nullish(),
  name: z.string(),
  type: z.string(),
  inputNodes: z.array(z.object({ name: z.string() })).nullish(),
  inputSchemas: z.array(z.object({ schema: z.object({ columns: columnsSchema.nullish() }).nullish() })).nullish(),
  properties: z
    .looseObject({
      itemId: z.string().nullish(),
      databaseName: z.string().nullish(),
      tableName: z.string().nullish(),
      mappingRuleName: z.string().nullish(),
      inputSerialization: z.object({ type: z.string() }).nullish(),
    })
    .nullish(),
});
const nodesSchema = z.array(nodeSchema).default([]);
const streamSchema = z.object({
  sources: z.array(nodeSchema),
  destinations: nodesSchema,
  streams: nodesSchema,
  operators: nodesSchema,
});

export type StreamNode = z.infer<typeof nodeSchema>;
export type Source = NonNullable<Config['sources']>[number];

interface Way {
  readonly source: StreamNode;
  readonly stages: readonly Stage[];
}

/** What all the Eventstreams add to the project. */
export class StreamParts {
  readonly sources: Source[] = [];
  readonly commands: string[] = [];
  readonly topics = new Set<string>();
}

/** Safe as a level of a topic. */
function slugOf(name: string): string {
  return (
    name
      .replace(/[^\p{L}\p{N}_-]+/gu, '-')
      .replace(/^-|-$/g, '')
      .slice(0, 100) || 'events'
  );
}

export function columnList(schema: Schema): string {
  return schema.map(({ name, type }) => `${quoteName(name)}: ${type}`).join(', ');
}

/** Those that were seen in a sample. A field that had only whole numbers there may have a fraction later. */
export function recordedColumns({ inputSchemas }: StreamNode): Schema {
  return (inputSchemas?.[0]?.schema?.columns ?? []).map(({ name, type }) => ({ name, type: widened(typeOf(type)) }));
}

export class Eventstream {
  readonly destinations: readonly StreamNode[];
  /** The table of each destination that has been imported. */
  readonly tables = new Map<StreamNode, string>();
  private readonly graph: z.infer<typeof streamSchema>;
  private readonly topics = new Map<StreamNode, string>();

  constructor(
    readonly item: Item,
    private readonly parts: StreamParts,
    private readonly context: Context,
  ) {
    this.graph = readJson(readText(item.path), streamSchema, 'The file');
    this.destinations = this.graph.destinations;
  }

  async import(): Promise<void> {
    // An Activator's table is made with its rules, which say what fields it needs.
    for (const destination of this.destinations.filter(({ type }) => type !== 'Activator'))
      await this.context.report.orLeaveOut(`the destination '${destination.name}'`, () =>
        this.importDestination(destination),
      );
  }

  /** Reports the sources that nothing was imported from, once the rules have had their turn. */
  reportUnused(): void {
    for (const { name } of this.graph.sources.filter((source) => !this.topics.has(source)))
      this.context.report.add('Left out', `the source '${name}'`, 'It feeds no table and no rule of this project.');
  }

  /** Makes a table with these fields of what reaches a destination. A name with dots is a nested field. */
  async addTable(destination: StreamNode, schema: Schema, retention: string): Promise<string> {
    const ways = this.waysTo(destination);
    const table = this.unusedEntity(`${this.item.name}_watched`);
    await this.define(
      `.create-merge table ${table} (${columnList(schema)})`,
      `.alter-merge table ${table} policy retention softdelete = ${retention}`,
    );
    for (const way of ways) await this.connect(way, table, { hasPaths: true });
    return table;
  }

  private async importDestination(destination: StreamNode): Promise<void> {
    const { database, databases, report } = this.context;
    const { itemId, databaseName, tableName: table, mappingRuleName } = destination.properties ?? {};
    if (destination.type !== 'Eventhouse' && destination.type !== 'KQLDatabase')
      throw unsupported(`A destination of the type '${destination.type}'`);
    const other = databases.otherThan(itemId, databaseName);
    if (other !== undefined) throw belongsElsewhere(other);
    if (!table) throw invalid('It names no table.');
    const ways = this.waysTo(destination);
    if (!database.tables.has(table)) {
      const columns = this.context.guesses.typed(table, recordedColumns(destination));
      if (columns.length === 0) throw invalid(`No script defines its table '${table}', and it records no columns.`);
      await this.define(`.create-merge table ${quoteName(table)} (${columnList(columns)})`);
      report.add(
        'To do',
        `the table '${table}'`,
        'No script defines it, so it has the columns that the Eventstream saw in a sample, with every number a real, and as a datetime each text that queries use as one. Check their types.',
      );
    }
    const mapping = database.table(table).settings.mappings.find(({ name }) => name === mappingRuleName);
    if (mappingRuleName && (!mapping || ways.some(({ stages }) => stages.length > 0))) {
      if (mapping) throw unsupported('A mapping after an operator');
      report.add(
        'Changed',
        `the destination '${destination.name}'`,
        `Fields fill columns by name, as the script has no mapping '${mappingRuleName}'.`,
      );
    }
    for (const way of ways) await this.connect(way, table, { mapping });
    this.tables.set(destination, table);
  }

  private waysTo(destination: StreamNode): Way[] {
    const { sources, streams, operators } = this.graph;
    let steps = 0;
    const waysInto = ({ inputNodes }: StreamNode): Way[] =>
      (inputNodes ?? []).flatMap(({ name }) => {
        if (++steps > MAX_STEPS) throw overLimit('The number of steps that lead to it', MAX_STEPS);
        const node = [...operators, ...streams, ...sources].find((each) => each.name === name);
        if (!node) throw invalid(`It is fed by '${name}', which the file lacks.`);
        if (sources.includes(node)) return [{ source: node, stages: [] }];
        const own = streams.includes(node) || node.type === 'Union' ? [] : [stageOf(node.type, name, node.properties)];
        return waysInto(node).map(({ source, stages }) => ({ source, stages: [...stages, ...own] }));
      });
    const ways = waysInto(destination);
    if (ways.length === 0) throw invalid('No source feeds it.');
    return ways;
  }

  private async connect(
    { source, stages }: Way,
    table: string,
    how: { mapping?: { name: string; kind: string }; hasPaths?: boolean },
  ): Promise<void> {
    const { sources } = this.parts;
    const { schema } = this.context.database.table(table);
    const pathOf = (name: string): string[] => (how.hasPaths ? name.split('.') : [name]);
    const isDirect = stages.length === 0 && schema.every(({ name }) => pathOf(name).length === 1);
    const target = isDirect ? table : await this.addPolicy(table, stages, pathOf);
    const columns = this.context.database.table(target).schema;
    const arrivals = how.mapping
      ? []
      : columns.filter(({ name, type }) => type === 'datetime' && ARRIVAL_COLUMNS.includes(name));
    const serialization = (how.mapping?.kind ?? source.properties?.inputSerialization?.type ?? 'json').toLowerCase();
    const format = serialization === 'csv' ? 'csv' : undefined;
    if (!format && serialization !== 'json')
      this.context.report.add(
        'Changed',
        `the source '${source.name}'`,
        `It takes JSON, as ${serialization} is not supported.`,
      );
    sources.push({
      name: unusedName(slugOf(table), (name) => sources.some((each) => each.name === name), '-'),
      mqtt: { topic: this.topicOf(source) },
      table: target,
      format,
      ignoreFirstRecord: format && !how.mapping ? true : undefined,
      mapping: how.mapping?.name,
      metadata: arrivals.length > 0 ? Object.fromEntries(arrivals.map(({ name }) => [name, 'receivedAt'])) : undefined,
    });
  }

  /** Gives the table that takes the messages. It keeps no rows. */
  private async addPolicy(
    table: string,
    stages: readonly Stage[],
    pathOf: (column: string) => string[],
  ): Promise<string> {
    const { schema } = this.context.database.table(table);
    const wanted = schema.map(({ name }) => pathOf(name)[0]);
    // What follows a change of fields reads only what that gives.
    const change = stages.findIndex(({ gives }) => gives);
    const read =
      change < 0
        ? [...wanted, ...stages.flatMap(({ reads }) => reads)]
        : stages.slice(0, change + 1).flatMap(({ reads }) => reads);
    const columns: Schema = [...new Set(read)].map((name) => ({
      name,
      type: ARRIVAL_COLUMNS.includes(name) ? 'datetime' : 'dynamic',
    }));
    const raw = this.unusedEntity(`${table}_messages`);
    await this.define(`.create-merge table ${raw} (${columnList(columns)})`);
    const pipeline = [raw, ...stages.map(({ kql }) => kql)];
    const given = schemaOf(pipeline.join('\n| '), this.context.database);
    const outputs = schema.map(({ name, type }) => {
      const [column, ...path] = pathOf(name);
      const field = given.find((each) => each.name === column);
      if (field?.type === type && path.length === 0) return quoteName(name);
      const empty = type === 'string' ? '""' : `${type}(null)`;
      return `${quoteName(name)} = ${field ? `to${type}(${pathText(column, path)})` : empty}`;
    });
    if (columnList(given) !== columnList(schema)) pipeline.push(`project\n        ${outputs.join(',\n        ')}`);
    const transform = this.unusedEntity(`${table}_from_messages`);
    const policy = [{ IsEnabled: true, Source: raw, Query: `${transform}()`, IsTransactional: true }];
    await this.define(
      `.create-or-alter function ${transform}() {\n    ${pipeline.join('\n    | ')}\n}`,
      `.alter-merge table ${quoteName(table)} policy update @'${JSON.stringify(policy)}'`,
      `.alter-merge table ${raw} policy retention softdelete = 0s`,
    );
    return raw;
  }

  private topicOf(source: StreamNode): string {
    const known = this.topics.get(source);
    if (known !== undefined) return known;
    const { topics } = this.parts;
    const levels = this.graph.sources.length > 1 ? [this.item.name, source.name] : [this.item.name];
    const topic = unusedName(levels.map(slugOf).join('/'), (name) => topics.has(name), '-');
    topics.add(topic);
    this.topics.set(source, topic);
    this.context.report.add(
      'Changed',
      `the source '${source.name}' (${source.type})`,
      `Publish its events to the topic ${topic} of the embedded broker.`,
    );
    return topic;
  }

  /** A name that needs no quotes. */
  private unusedEntity(wanted: string): string {
    const { tables, views, functions } = this.context.database;
    const plain = wanted
      .replace(/\W+/g, '_')
      .replace(/^(?=\d)|^_+/, 'T_')
      .slice(-200);
    return unusedName(plain, (name) => tables.has(name) || views.has(name) || functions.has(name), '_');
  }

  private async define(...commands: string[]): Promise<void> {
    for (const command of commands) {
      await runScript(this.context.database, command);
      this.parts.commands.push(command);
    }
  }
}
