// The names under which the log stores its entries. The texts here are the format: leave them as they are.

import { json, listOf, MOMENT, record, type Shape } from '../core/shape.js';
import type { DeletedRange, Redefinition, TableChange, ViewChange } from '../engine/database/restructuring.js';
import type { Span } from '../engine/database/sealed/position.js';
import type { Alert } from '../rules/alert.js';
import type { RuleDefinition } from '../rules/definition.js';
import type { Operation, RuleEdit } from '../rules/rule-engine.js';
import type { Entry } from './journal.js';
import { COLUMNS, FUNCTION, GAP, SCHEMA, SETTINGS, VIEW_DEFINITION } from './state-shapes.js';

/** Commits and notes are most of a log, and have a tighter form. */
export type PlainEntry = Exclude<Entry, { kind: 'commit' | 'note' }>;
type Of<Kind> = Extract<PlainEntry, { kind: Kind }>;

const kind = null;
const moment = ['moment', MOMENT] as const;

const ALERT = record<Alert>({
  id: 'id',
  rule: 'rule',
  object: 'object',
  time: 'time',
  value: 'value',
  message: 'message',
  row: 'row',
  state: 'state',
  severity: 'severity',
  subject: 'subject',
  headline: 'headline',
  context: 'context',
  actions: 'actions',
  isOutage: null,
  json: null,
});

const OPERATION = record<Operation>({ verb: 'verb', rule: 'rule', object: 'object', until: 'until' });

const RULE_EDIT = record<RuleEdit>({
  verb: 'verb',
  rule: 'rule',
  definition: ['definition', json<RuleDefinition>()],
  definitions: ['definitions', json<readonly RuleDefinition[]>()],
});

const TABLE_CHANGE = record<TableChange>({
  name: 'name',
  from: 'from',
  columns: ['columns', COLUMNS],
  settings: ['settings', SETTINGS],
  isEmptied: 'isEmptied',
});

export const VIEW_CHANGE = record<ViewChange>({
  from: 'from',
  definition: ['definition', VIEW_DEFINITION],
  isAltered: 'isAltered',
  settings: ['settings', SETTINGS],
  gap: ['gap', GAP],
});

/** The stored name of each kind, and those of its fields. Rows, chunks and views follow the rest. */
const ENTRIES: { readonly [Kind in PlainEntry['kind']]: readonly [string, Shape<Of<Kind>>] } = {
  timers: ['timers', record({ kind, moment })],
  pulse: ['pulse', record({ kind, moment })],
  result: [
    'result',
    record({ kind, moment, rule: 'rule', schema: ['schema', SCHEMA], isExcused: 'isExcused', rows: null }),
  ],
  windows: ['windows', record({ kind, moment, stream: 'stream', schema: ['schema', SCHEMA], rows: null })],
  operation: ['operation', record({ kind, moment, operation: ['operation', OPERATION] })],
  rules: ['rules', record({ kind, moment, edit: ['edit', RULE_EDIT] })],
  hearing: ['hearing', record({ kind, moment, unheard: 'unheard' })],
  alert: ['alert', record({ kind, moment, alert: ['alert', ALERT] })],
  seal: ['seal', record({ kind, table: 'table' })],
  tableExpiry: ['tableExpiry', record({ kind, table: 'table', keptRows: 'keptRows' })],
  viewExpiry: [
    'viewExpiry',
    record({ kind, view: 'view', through: 'through', span: ['span', record<Span>({ low: 'low', high: 'high' })] }),
  ],
  definitions: [
    'definitions',
    record({
      kind,
      moment,
      settings: ['settings', SETTINGS],
      removed: [
        'removed',
        record<Redefinition['removed']>({ tables: 'tables', views: 'views', functions: 'functions' }),
      ],
      tables: ['tables', listOf(TABLE_CHANGE)],
      functions: ['functions', listOf(FUNCTION)],
      views: null,
    }),
  ],
  deletion: [
    'deletion',
    record({
      kind,
      moment,
      table: 'table',
      length: 'length',
      ranges: ['ranges', listOf(record<DeletedRange>({ start: 'start', length: 'length', gone: 'gone' }))],
    }),
  ],
  swap: ['swap', record({ kind, moment, table: 'table', newest: ['newest', MOMENT], chunks: null })],
  viewRewrite: ['viewRewrite', record({ kind, moment, view: null })],
};

const BY_STORED_KIND = new Map(Object.entries(ENTRIES).map(([kind, [name, shape]]) => [name, { kind, shape }]));

export const ENTRY: Shape<PlainEntry> = {
  store(entry) {
    const [name, shape]: readonly [string, Shape<PlainEntry>] = ENTRIES[entry.kind];
    return { kind: name, ...(shape.store(entry) as object) };
  },
  load(stored) {
    const name = (stored as { kind: string }).kind;
    const known = BY_STORED_KIND.get(name);
    if (!known) throw new Error(`no entry is of the kind '${name}'`);
    return { ...known.shape.load(stored), kind: known.kind } as PlainEntry;
  },
};
