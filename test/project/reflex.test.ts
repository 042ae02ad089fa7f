import { expect, test } from 'vitest';
import { toObjects } from '../../src/formats/objects.js';
import { conditions } from '../../src/rules/conditions.js';
import { toReflex } from '../../src/rules/reflex/export.js';
import { database } from './support.js';

const db = database();
await db.apply(
  '.create table T (Time: datetime, Id: long, Level: real, Top: real, Status: string, Open: bool, Value: int)',
  '.ingest inline into table T <|\n2030-01-01,1,9,5,ok,true,0\n2030-01-02,2,9,5,ok,true,0\n2030-01-02,3,,5,ok,true,0\n2030-01-02,4,1,5,off,true,0',
);

function exported(keys: object) {
  const base = 'query' in keys ? {} : { table: 'T', splitColumn: 'Id', property: 'Level' };
  const emails = new Map([['mail', { to: ['a@example.com'], cc: ['b@example.com'] }]]);
  const reflex = toReflex([{ name: 'rule', ...base, ...keys }], {
    catalog: db.engine.database,
    workspaceId: 'w',
    itemId: 'i',
    now: 10n ** 17n,
    emails,
  });
  const entities = JSON.parse(JSON.stringify(reflex.entities));
  const rule = entities.find(({ payload }) => payload.definition?.type === 'Rule')?.payload.definition;
  const steps = rule && Object.fromEntries(JSON.parse(rule.instance).steps.map(({ name, rows }) => [name, rows]));
  return { ...reflex, entities, rule, steps, source: entities.find(({ type }) => type === 'kqlSource-v1')?.payload };
}

const brief = ({ kind, arguments: values }) => [kind, ...values.map(({ name, value }) => `${name}=${value}`)].join(' ');
const RANGE = { low: 1, high: 2, includeHigh: false };
const ENDS = 'low=1 includeLow=true high=2 includeHigh=false';

const DETECTIONS: [when: object, row: string, property?: string][] = [
  [{ isAbove: 1 }, 'NumberValueCondition op=IsGreaterThan threshold=1'],
  [{ isBelow: '1.5' }, 'NumberValueCondition op=IsLessThan threshold=1.5'],
  [{ isAboveOrEqualTo: 1 }, 'NumberValueCondition op=IsGreaterThanOrEqualTo threshold=1'],
  [{ isBelowOrEqualTo: 1 }, 'NumberValueCondition op=IsLessThanOrEqualTo threshold=1'],
  [{ isEqualTo: 1 }, 'NumberValueCondition op=IsEqualTo threshold=1'],
  [{ isNotEqualTo: 1 }, 'TextValueCondition op=IsNotEqualTo value=1', 'Status'],
  [{ isInsideRange: RANGE }, `NumberRangeCondition op=IsInsideRange ${ENDS}`],
  [{ isOutsideRange: RANGE }, `NumberRangeCondition op=IsOutsideRange ${ENDS}`],
  [{ isTrue: true }, 'LogicalValueCondition op=IsEqual value=true', 'Open'],
  [{ isFalse: true }, 'LogicalValueCondition op=IsEqual value=false', 'Open'],
  [{ increasesAbove: 1 }, 'NumberBecomes op=BecomesGreaterThan value=1'],
  [{ decreasesBelow: 1 }, 'NumberBecomes op=BecomesLessThan value=1'],
  [{ increasesToOrAbove: 1 }, 'NumberBecomes op=BecomesGreaterThanOrEqualTo value=1'],
  [{ decreasesToOrBelow: 1 }, 'NumberBecomes op=BecomesLessThanOrEqualTo value=1'],
  [{ entersRange: RANGE }, `NumberEntersOrLeavesRange op=EntersRange ${ENDS}`],
  [{ leavesRange: RANGE }, `NumberEntersOrLeavesRange op=LeavesRange ${ENDS}`],
  [{ leavesRange: { low: 0, high: 'Top' } }, 'LogicalBecomes op=BecomesFalse'],
  [{ changesTo: 'off' }, 'TextChanges op=ChangesTo value=off', 'Status'],
  [{ changesFrom: 0 }, 'NumberChanges op=ChangesFrom value=0'],
  [{ changesFrom: true }, 'LogicalBecomes op=BecomesFalse', 'Open'],
  [{ becomesTrue: true }, 'LogicalBecomes op=BecomesTrue', 'Status has "fault"'],
  [{ becomesFalse: true }, 'LogicalBecomes op=BecomesFalse', 'Open'],
  [{ changes: true }, 'AnyValueChange op=Changes'],
  [{ changes: { from: 'a', to: 'b' } }, 'TextChangesFromTo oldValue=a newValue=b', 'Status'],
  [{ increasesBy: '10%' }, 'NumberTrendsBy op=IncreasesByAtLeast offset=10 inPercent=true'],
  [{ decreasesBy: 2 }, 'NumberTrendsBy op=DecreasesByAtLeast offset=2 inPercent=false'],
  [{ changesBy: 2 }, 'NumberTrendsBy op=ChangesByAtLeast offset=2 inPercent=false'],
  [{ firstSeen: true }, 'OnFirstHeartbeat'],
  [{ everyEvent: true }, 'LogicalValueCondition op=IsEqual value=true'],
  [{ noPresenceOfData: '5m' }, 'NoHeartbeat duration=300000'],
];

test.each(DETECTIONS)('%j becomes %s', (when, row, property = 'Level') => {
  expect(exported({ when, property }).steps.ScalarDetectStep.map(brief)).toEqual([row, 'EachTime']);
});

test('every condition is covered above', () => {
  expect(new Set(DETECTIONS.flatMap(([when]) => Object.keys(when)))).toEqual(new Set(Object.keys(conditions)));
});

test('modifiers and summaries become their rows', () => {
  const when = { increasesAbove: 1 };
  expect(exported({ when, andStays: '1m' }).steps.ScalarDetectStep.map(brief)).toEqual([
    'NumberValueCondition op=IsGreaterThan threshold=1',
    'SustainedPeriodOption period=60000',
  ]);
  expect(brief(exported({ when, everyNthTime: { n: 3, within: '1h' } }).steps.ScalarDetectStep[1])).toBe(
    'ForNthTime n=3 duration=3600000',
  );
  const [, summary] = exported({ when, summarize: { function: 'maximum', window: '10m', step: '5m' } }).steps
    .ScalarSelectStep;
  expect([summary.arguments[0].value, brief(summary.arguments[1])]).toEqual([
    'Max',
    'TimeDrivenWindowSpec width=600000 hop=300000',
  ]);
});

test('the query of the source gives the rows that the rule would see', async () => {
  const { source } = exported({
    when: { isAbove: 'Top' },
    property: 'Level * 1',
    where: 'Status == "ok" or false // why',
    timeColumn: 'Time',
  });
  const parameters = new Map([
    ['startTime', 'datetime(2030-01-01)'],
    ['endTime', 'datetime(2030-01-02)'],
  ]);
  const [{ schema, rows }] = await db.engine.query({ text: source.query.queryString }, { parameters });
  expect(toObjects(schema, rows)).toMatchObject([{ ObjectId: '2', Value: 0, Value_: 9, Passes: true }]);
  expect(source).toMatchObject({
    eventTimeSettings: { timeFieldName: 'Time' },
    eventhouseItem: { itemId: 'i', workspaceId: 'w' },
  });
});

test('a list of split columns becomes one id, which keeps different lists apart', async () => {
  await db.apply(
    '.set Tags <| datatable(Asset: string, Tag: string) ["a/b", "c", "a", "b/c"] | extend At = datetime(2030-01-02)',
  );
  const { source } = exported({
    table: 'Tags',
    splitColumn: ['Asset', 'Tag'],
    timeColumn: 'At',
    property: undefined,
    when: { firstSeen: true },
  });
  const parameters = new Map([
    ['startTime', 'datetime(2030-01-01)'],
    ['endTime', 'datetime(2030-01-02)'],
  ]);
  const [{ schema, rows }] = await db.engine.query({ text: source.query.queryString }, { parameters });
  expect(toObjects(schema, rows)).toMatchObject([{ ObjectId: 'a%2Fb/c' }, { ObjectId: 'a/b%2Fc' }]);
});

test('ids are GUIDs, stay the same, and every reference resolves', () => {
  const keys = { when: { isAbove: 1 }, message: '{Status} at {time}', context: ['Top'] };
  const { entities } = exported(keys);
  const ids = entities.map(({ uniqueIdentifier }) => uniqueIdentifier);
  const references = JSON.stringify(entities).matchAll(/(?:entityId[^}]*?|targetUniqueIdentifier":")([\da-f-]{36})/g);
  expect(new Set([...references].map(([, id]) => id))).toEqual(new Set(ids.slice(0, -1)));
  for (const id of ids) expect(id).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/);
  expect(exported(keys).entities).toEqual(entities);
});

test('a query rule sends its email on each row, and names the action that it loses', () => {
  const { steps, source, rule, notes } = exported({
    query: 'T',
    every: '10m',
    message: '{rule}: @Level!',
    actions: ['mail', 'hook'],
  });
  expect(source).toMatchObject({ runSettings: { executionIntervalInSeconds: 600 }, queryParameters: [] });
  expect(Object.keys(steps)).toEqual(['FieldsDefaultsStep', 'EventDetectStep', 'ActStep']);
  expect(Object.fromEntries(steps.ActStep[0].arguments.map(({ name, values }) => [name, values]))).toMatchObject({
    sentTo: [{ value: 'a@example.com' }],
    copyTo: [{ value: 'b@example.com' }],
    optionalMessage: [
      { value: 'rule: ' },
      { kind: 'EventFieldReference', arguments: [{ value: 'Level' }] },
      { value: '!' },
    ],
  });
  expect(rule.settings.shouldRun).toBe(true);
  expect(notes).toEqual([{ rule: 'rule', text: "the action 'hook' is not carried over." }]);
});

test('a rule with nobody to notify is exported stopped', () => {
  const { rule, notes, steps } = exported({ when: { isAbove: 1 } });
  expect(steps.ActStep[0].arguments[1]).toMatchObject({
    name: 'recipients',
    values: [{ value: 'nobody@example.invalid' }],
  });
  expect([rule.settings.shouldRun, notes.length]).toEqual([false, 1]);
});

test.each([
  [{ suppressFor: '1m', recoversAt: 0 }, "'recoversAt' or 'suppressFor'"],
  [{ fireOnFirst: true }, 'fireOnFirst'],
  [{ everyNthTime: { n: 2 } }, 'within'],
  [{ everyNthTime: { n: 2, within: '1m' }, andStays: '1m' }, 'not both'],
  [{ when: { changes: true }, andStays: '1m' }, 'stays'],
  [{ when: { increasesBy: 'Top' } }, 'fixed amount'],
  [{ when: { changesTo: '9007199254740993' }, property: 'Id' }, 'double'],
  [{ summarize: { function: 'sum', window: '5s' } }, '10s'],
  [{ summarize: { function: 'sum', window: '1m' }, when: { isAbove: 'Top' } }, 'fixed number'],
  [{ query: 'T', splitColumn: 'Id' }, 'splitColumn'],
  [{ query: 'T', every: '5s' }, 'minute'],
  [{ query: 'DeadLetters' }, 'only Edgehouse'],
])('%j is left out, with the reason', (keys, reason) => {
  const { refusals, entities } = exported({ when: { isAbove: 1 }, ...keys });
  expect(refusals).toEqual([{ rule: 'rule', text: expect.stringContaining(reason) }]);
  expect(entities).toHaveLength(1);
});
