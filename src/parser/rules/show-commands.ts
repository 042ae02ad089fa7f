import type { EntityType, MappingOwner, Name, Operator, SchemaFormat, ShowCommand, ShowSubject } from '../ast.js';
import * as t from '../tokens.js';
import type { Unplaced } from './base.js';
import { SchemaCommandRules } from './schema-commands.js';

/** The forms of `.show`. */
export abstract class ShowCommandRules extends SchemaCommandRules {
  protected readonly showCommand = this.RULE('showCommand', (): Unplaced<ShowCommand> => {
    this.keyword('show');
    const subject = this.OR<ShowSubject>([
      {
        GATE: () => this.seesPolicy(),
        ALT: () => ({
          kind: 'policy',
          entity: this.SUBRULE(this.policyEntity),
          policy: this.after('policy', this.anyCaseWord),
        }),
      },
      { GATE: () => this.sees('ingestion') || this.seesMapping(), ALT: () => this.SUBRULE(this.shownIngestion) },
      { ALT: () => this.SUBRULE(this.showEntityCommand) },
      { ALT: () => this.SUBRULE(this.showDatabaseCommand) },
      { ALT: () => this.SUBRULE(this.shownEntities) },
      this.branch('functions', () => ({ kind: 'functions', names: [] })),
      this.branch('version', () => ({ kind: 'version' })),
      this.branch('graph_models', () => ({ kind: 'graph-models' })),
      {
        GATE: () => this.sees('tables', 2),
        ALT: () => {
          this.keyword('external');
          this.keyword('tables');
          return { kind: 'external-tables' };
        },
      },
      this.branch('queries', () => ({ kind: 'queries', onlyRunning: false })),
      this.branch('running', () => {
        this.keyword('queries');
        return { kind: 'queries', onlyRunning: true };
      }),
      this.branch('queryplan', () => {
        this.CONSUME(t.Feed);
        return { kind: 'queryplan', statements: this.SUBRULE(this.query) };
      }),
    ]);
    const operators: Operator[] = [];
    this.MANY(() => {
      this.CONSUME(t.Bar);
      operators.push(this.SUBRULE(this.operator));
    });
    return { kind: 'show', subject, operators };
  });

  private readonly shownEntities = this.RULE(
    'shownEntities',
    (): ShowSubject => ({
      kind: this.oneOf('tables', 'materialized-views'),
      names: this.OPTION(() => this.SUBRULE(this.nameList)) ?? [],
      details: this.accept('details'),
    }),
  );

  private readonly showEntityCommand = this.RULE('showEntityCommand', (): ShowSubject => {
    const entity = this.oneOf('table', 'materialized-view', 'function');
    const name = this.SUBRULE(this.name);
    const kind = entity === 'table' ? 'tables' : 'materialized-views';
    return this.OR<ShowSubject>([
      { ALT: () => ({ kind: 'schema', entity, name, format: this.SUBRULE(this.schemaFormat) }) },
      { ...this.branch('details', () => ({ kind, names: [name], details: true })), GATE: () => entity !== 'function' },
      { GATE: () => !this.sees(t.Identifier), ALT: () => plainSubject(entity, name) },
    ]);
  });

  private readonly showDatabaseCommand = this.RULE('showDatabaseCommand', (): ShowSubject => {
    const kind = this.oneOf('database', 'databases');
    this.OPTION({
      GATE: () => !this.sees('schema') && !this.sees('cslschema') && !this.sees('entities'),
      DEF: () => this.SUBRULE(this.databases),
    });
    return this.OR<ShowSubject>([
      { ALT: () => ({ kind: 'database-schema', format: this.SUBRULE(this.schemaFormat) }) },
      this.branch('entities', () => ({ kind: 'entities', properties: this.optionalProperties() })),
      { GATE: () => this.sees(kind, 0) && !this.sees(t.Identifier), ALT: () => ({ kind }) },
    ]);
  });

  /** Any name reaches the one database. */
  private readonly databases = this.RULE('databases', (): void => {
    this.OR<unknown>([{ ALT: () => this.SUBRULE(this.name) }, { ALT: () => this.SUBRULE(this.nameList) }]);
  });

  private readonly schemaFormat = this.RULE('schemaFormat', (): SchemaFormat => {
    const format = this.OR<SchemaFormat>([
      this.branch('schema', () => this.optionally('as', () => this.oneOf('json', 'csl')) ?? 'table'),
      this.branch('cslschema', () => 'csl'),
    ]);
    const isScript = this.OPTION({ GATE: () => format === 'csl', DEF: () => this.CONSUME(t.keywordTokens.script) });
    this.optionalProperties();
    return isScript ? 'script' : format;
  });

  private readonly shownIngestion = this.RULE('shownIngestion', (): ShowSubject => {
    const owner = this.OPTION(() => this.SUBRULE(this.mappingOwner));
    this.keyword('ingestion');
    return this.OR<ShowSubject>([
      { ...this.branch('failures', () => ({ kind: 'ingestion-failures' })), GATE: () => !owner },
      { ALT: () => this.SUBRULE(this.shownMappings, { ARGS: [owner] }) },
    ]);
  });

  private readonly shownMappings = this.RULE('shownMappings', (owner?: MappingOwner): ShowSubject => {
    const format = this.OPTION({
      GATE: () => !this.sees('mapping') && !this.sees('mappings'),
      DEF: () => this.SUBRULE(this.anyCaseWord),
    });
    this.oneOf('mappings', 'mapping');
    return { kind: 'mappings', owner, format, name: this.OPTION2(() => this.SUBRULE(this.singleString)) };
  });
}

/** What `.show table T` and its like mean when nothing follows the name. */
function plainSubject(entity: EntityType, name: Name): ShowSubject {
  if (entity === 'table') return { kind: 'schema', entity, name, format: 'table' };
  if (entity === 'function') return { kind: 'functions', names: [name] };
  return { kind: 'materialized-views', names: [name], details: false };
}
