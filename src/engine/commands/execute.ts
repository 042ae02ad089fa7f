import { randomUUID } from 'node:crypto';
import { EdgehouseError, invalid } from '../../core/errors.js';
import type { Command, ExecuteScriptCommand } from '../../parser/ast.js';
import type { Value } from '../../values/value.js';
import type { Database } from '../database/database.js';
import { textOf } from '../database/definition-text.js';
import { finishInTurns, type Pacing } from '../plan/pacing.js';
import type { ResultTable } from '../query.js';
import { alterColumn, dropColumns, renameColumns } from './columns.js';
import { commandType } from './command-type.js';
import { clear, deleteRecords } from './delete.js';
import { describe, describeColumns } from './descriptions.js';
import { defineFunction, dropFunctions } from './functions.js';
import { ingestInline, ingestQuery } from './ingest.js';
import { defineMapping, dropMapping } from './mappings.js';
import { changePolicy } from './policies.js';
import { Properties } from './properties.js';
import { resultOf } from './results.js';
import { show } from './show.js';
import { defineTables, dropTables, renameTables } from './tables.js';
import { alterViewSetting, defineView, dropView, enableView, renameView } from './views.js';

type Handler<Kind extends Command> = (
  database: Database,
  command: Kind,
  pacing?: Pacing,
) => ResultTable | Promise<ResultTable>;

const droppers = { table: dropTables, function: dropFunctions, 'materialized-view': dropView };

const handlers: { readonly [Kind in Command['kind']]: Handler<Command & { kind: Kind }> } = {
  'define-tables': defineTables,
  drop: (database, command) => droppers[command.entity](database, command),
  rename: (database, command) => (command.entity === 'table' ? renameTables : renameView)(database, command),
  clear,
  'alter-column': alterColumn,
  'rename-columns': renameColumns,
  'drop-columns': dropColumns,
  describe,
  'column-docstrings': describeColumns,
  'define-function': defineFunction,
  'ingest-query': ingestQuery,
  'ingest-inline': ingestInline,
  'delete-records': deleteRecords,
  'define-mapping': defineMapping,
  'drop-mapping': dropMapping,
  'define-view': defineView,
  'enable-view': enableView,
  'alter-view-setting': alterViewSetting,
  policy: changePolicy,
  show: (database, command, pacing) => finishInTurns(show(database, command, pacing), pacing),
  'execute-script': executeScript,
  refused: (_database, { error }) => {
    throw error;
  },
};

/** Changes everything or nothing. */
export async function executeCommand(database: Database, command: Command, pacing?: Pacing): Promise<ResultTable> {
  try {
    if (pacing?.signal?.aborted) throw new EdgehouseError('failed', 'The command was cancelled.');
    return await (handlers[command.kind] as Handler<Command>)(database, command, pacing);
  } catch (error) {
    throw error instanceof EdgehouseError ? error.at(command.span) : error;
  }
}

/** Makes the error of one of a script's commands say what became of the others. */
export function withProgress(error: unknown, index: number, commands: number): unknown {
  if (!(error instanceof EdgehouseError) || commands === 1) return error;
  const before = index === 0 ? '' : ` The ${index === 1 ? 'one before it is' : `${index} before it are`} done.`;
  const after = index < commands - 1 ? ' None after it ran.' : '';
  const progress = `The script stopped at command ${index + 1} of ${commands}.${before}${after}`;
  return new EdgehouseError(error.kind, `${error.reason}\n${progress}`, error.span);
}

/** In order, and with no going back: the commands before a failure stay done. */
async function executeScript(database: Database, script: ExecuteScriptCommand, pacing?: Pacing): Promise<ResultTable> {
  const properties = new Properties(script.properties, ['ContinueOnErrors', 'ThrowOnErrors']);
  const continues = properties.flag('ContinueOnErrors');
  if (continues && properties.flag('ThrowOnErrors'))
    throw invalid('ContinueOnErrors and ThrowOnErrors cannot both be true.');
  const rows: Value[][] = [];
  for (const [index, command] of script.commands.entries()) {
    let outcome = [command.kind === 'show' ? 'Skipped' : 'Completed', ''];
    try {
      if (command.kind !== 'show') await executeCommand(database, command, pacing);
    } catch (error) {
      if (!continues || !(error instanceof EdgehouseError) || pacing?.signal?.aborted)
        throw withProgress(error, index, script.commands.length);
      outcome = ['Failed', error.message];
    }
    rows.push([randomUUID(), commandType(command), textOf(command), ...outcome]);
  }
  return resultOf('OperationId:guid CommandType CommandText Result Reason', rows);
}
