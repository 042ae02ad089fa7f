import { invalid } from '../../core/errors.js';
import { TICKS_PER_MILLISECOND } from '../../core/types.js';
import type { ShowCommand, ShowSubject } from '../../parser/ast.js';
import type { Value } from '../../values/value.js';
import type { Database } from '../database/database.js';
import { Scan } from '../operators/scan.js';
import type { Pacing } from '../plan/pacing.js';
import type { Work } from '../plan/plan.js';
import type { LoggedQuery } from '../plan/query-log.js';
import { Feed } from '../plan/source.js';
import type { ResultTable } from '../query.js';
import { tableDetails, viewDetails } from './details.js';
import { tableNamed, viewNamed } from './entities.js';
import { entityList } from './entity-list.js';
import { exportedCommands } from './export.js';
import { functionList, functionNamed } from './functions.js';
import { gather } from './gather.js';
import { showMappings } from './mappings.js';
import { showPolicy } from './policies.js';
import { queryPlan } from './query-plan.js';
import { DATABASE_NAME, resultOf } from './results.js';
import { databaseSchemaResult, functionJson, schemaResult } from './schemas.js';
import { tableList } from './tables.js';
import { viewList } from './views.js';

/** The version of Kusto's protocol that clients are answered in. It is not Edgehouse's own. */
const PROTOCOL_VERSION = '1.0.0.0';

type Asker = Pick<Pacing, 'caller' | 'databaseName'>;

export function* show(database: Database, { subject, operators }: ShowCommand, asker: Asker = {}): Work<ResultTable> {
  if (subject.kind === 'queryplan') return yield* queryPlan(database, subject.statements);
  const result = subjectOf(database, subject, asker);
  if (operators.length === 0) return result;
  const feed = new Feed(result.schema, false);
  feed.set(result.rows);
  return yield* gather(database, (binder) => binder.pipeline(new Scan(feed), operators));
}

function subjectOf(
  database: Database,
  subject: Exclude<ShowSubject, { kind: 'queryplan' }>,
  { caller, databaseName = DATABASE_NAME }: Asker,
): ResultTable {
  switch (subject.kind) {
    case 'queries':
      return queryList(
        database.queries.seenBy(caller).filter(({ state }) => !subject.onlyRunning || state === 'InProgress'),
      );
    case 'version':
      return resultOf('BuildVersion BuildTime:datetime ServiceType ProductVersion', [
        [PROTOCOL_VERSION, null, 'Engine', 'Edgehouse'],
      ]);
    case 'database':
    case 'databases':
      return databaseList(subject.kind === 'database');
    case 'entities':
      return entityList(database, databaseName, subject.properties);
    // There are none of these, but clients ask as they list what a database has.
    case 'external-tables':
      return resultOf('TableName TableType Folder DocString Properties', []);
    case 'graph-models':
      return resultOf('DatabaseName Name CreationTime:datetime Id:guid', []);
    case 'ingestion-failures':
      return failureList(database);
    case 'tables': {
      const named = subject.names.map((name) => tableNamed(database, name));
      const tables = named.length > 0 ? named : [...database.tables.values()];
      return subject.details ? tableDetails(database, tables) : tableList(tables);
    }
    case 'materialized-views': {
      const named = subject.names.map((name) => viewNamed(database, name));
      const views = named.length > 0 ? named : [...database.views.values()];
      return subject.details ? viewDetails(database, views) : viewList(database, views);
    }
    case 'functions': {
      const named = subject.names.map((name) => functionNamed(database, name));
      return functionList(named.length > 0 ? named : database.functions.values());
    }
    case 'schema': {
      const { entity, name, format } = subject;
      if (entity !== 'function')
        return schemaResult((entity === 'table' ? tableNamed : viewNamed)(database, name), format);
      if (format !== 'json') throw invalid(`A function's schema is shown only as json.`, name.span);
      return resultOf('Name Schema', [[name.text, JSON.stringify(functionJson(functionNamed(database, name)))]]);
    }
    case 'database-schema':
      return subject.format === 'script'
        ? resultOf(
            'DatabaseSchemaScript',
            exportedCommands(database).map((command) => [command]),
          )
        : databaseSchemaResult(database, subject.format);
    case 'mappings':
      return showMappings(database, subject);
    case 'policy':
      return showPolicy(database, subject.entity, subject.policy);
  }
}

/** `.show database` has one column more than `.show databases`. */
function databaseList(showsIdentity: boolean): ResultTable {
  const viewer = showsIdentity ? 'CurrentUserIsUnrestrictedViewer:bool ' : '';
  return resultOf(
    `DatabaseName PersistentStorage Version IsCurrent:bool DatabaseAccessMode PrettyName ${viewer}DatabaseId:guid InTransitionTo SuspensionState`,
    [[DATABASE_NAME, '', 'v1.0', true, 'ReadWrite', '', ...(showsIdentity ? [false] : []), null, '', '']],
  );
}

function queryList(queries: readonly LoggedQuery[]): ResultTable {
  const ticksOf = (milliseconds: number): bigint => BigInt(Math.round(milliseconds * Number(TICKS_PER_MILLISECOND)));
  return resultOf(
    'Text StartedOn:datetime Duration:timespan State User TotalCpu:timespan MemoryPeak:long ResultRows:long FailureReason',
    queries.map((query) => [
      ...[query.text, query.startedOn, ticksOf(query.milliseconds), query.state, query.caller?.name ?? ''],
      ...[
        ticksOf(query.busyMilliseconds),
        BigInt(Math.round(query.peakBytes)),
        BigInt(query.resultRows),
        query.failure,
      ],
    ]),
  );
}

function failureList({ failures }: Database): ResultTable {
  const rows = failures.map(({ table, failedOn, details: text, originatesFromUpdatePolicy, errorCode }): Value[] => [
    ...[null, DATABASE_NAME, table, failedOn, '', text, 'Permanent', null, 'DataIngestPull'],
    ...[originatesFromUpdatePolicy, errorCode, '', false, '', ''],
  ]);
  return resultOf(
    'OperationId:guid Database Table FailedOn:datetime IngestionSourcePath Details FailureKind RootActivityId:guid ' +
      'OperationKind OriginatesFromUpdatePolicy:bool ErrorCode Principal ShouldRetry:bool User IngestionProperties',
    rows,
  );
}
