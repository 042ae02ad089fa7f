import { expect, test } from 'vitest';
import { instanceOf, reference, row, scalars, timeSpan } from '../../src/rules/reflex/format.js';
import { imported, READINGS, replayed, SCHEMA_FILE } from './support.js';

const view = (id: string, type: string, template: string, steps: object) => ({
  uniqueIdentifier: id,
  type: 'timeSeriesView-v1',
  payload: { name: id, definition: { type, instance: instanceOf(id, template, steps as never) } },
});
const events = (id: string) => row('Event', [reference('event', 'EventReference', id)]);
const field = (fieldName: string) => row('EventField', scalars({ fieldName }));
const attribute = (id: string) => row('Attribute', [reference('attribute', 'AttributeReference', id)]);
const condition = (kind: string, values: object) => row(kind, scalars(values as never));
const shown = (fieldName: string) => ({ kind: 'EventFieldReference', arguments: scalars({ fieldName }) });
const EMAIL = row('EmailMessage', [
  { name: 'sentTo', values: [{ value: 'ops@example.com\nlisten: { http: 0.0.0.0:80 }' }] },
  { name: 'optionalMessage', values: [shown('Device'), { value: ` {is} @risk, \${HOME}` }] },
]);

const STREAM = { uniqueIdentifier: 'source', type: 'eventstreamSource-v1', payload: {} };
const kqlSource = (queryString: string, isTimed = false) => ({
  uniqueIdentifier: 'source',
  type: 'kqlSource-v1',
  payload: {
    query: { queryString },
    runSettings: { executionIntervalInSeconds: 60 },
    queryParameters: isTimed
      ? [
          { name: 'from_', type: 'DURATION_START' },
          { name: 'to_', type: 'DURATION_END' },
        ]
      : [],
    eventTimeSettings: isTimed ? { timeFieldName: 'At' } : undefined,
  },
});
const MODEL = [
  view('events', 'Event', 'SourceEvent', {
    SourceEventStep: [row('SourceReference', scalars({ entityId: 'source' }))],
  }),
  view('split', 'Event', 'SplitEvent', {
    SplitEventStep: [
      events('events'),
      row('FieldIdMapping', [...scalars({ fieldName: 'Device' }), reference('idPart', 'AttributeReference', 'id')]),
    ],
  }),
  ...['Celsius', 'Limit', 'State'].map((name) =>
    view(name, 'Attribute', 'BasicEventAttribute', { EventSelectStep: [events('split'), field(name)] }),
  ),
];
const eventRule = (detect: object[], defaults: object[] = []) =>
  view('rule', 'Rule', 'EventTrigger', {
    FieldsDefaultsStep: [events('events'), ...defaults],
    EventDetectStep: detect,
    ActStep: [EMAIL],
  });
const attributeRule = (detect: object[], more = {}) =>
  view('rule', 'Rule', 'AttributeTrigger', {
    ScalarSelectStep: [attribute('Celsius')],
    ScalarDetectStep: detect,
    ...more,
  });

function importRule(source: object, rule: object) {
  const inputNodes = [{ name: 'in' }];
  return imported({
    [SCHEMA_FILE]: READINGS,
    'A.Reflex/ReflexEntities.json': [source, ...MODEL, rule],
    'Ovens.Eventstream/eventstream.json': {
      sources: [{ name: 'in', type: 'CustomEndpoint' }],
      destinations: [
        { id: 'source', name: 'alerts', type: 'Activator', inputNodes },
        { name: 'store', type: 'Eventhouse', inputNodes, properties: { tableName: 'Readings' } },
      ],
    },
  });
}

const HOT = condition('NumberValueCondition', { op: 'IsGreaterThan', threshold: 80 });
const GETS_HOT = condition('NumberBecomes', { op: 'BecomesGreaterThan', value: 80 });

test('a rule on an Eventstream watches the table beside it, keeps its text as text, and leaves its action a comment', async () => {
  const { project, config, files } = await importRule(STREAM, eventRule([field('Celsius'), HOT]));
  expect(config).toMatchObject({ rules: [{ table: 'Readings', property: 'Celsius', when: { isAbove: 80 } }] });
  expect(Object.keys(config)).toEqual(['sources', 'rules']);
  expect(files.get('edgehouse.yaml')).toMatch(/# actions: \[email\].*^# actions:.*ops@example.com/ms);
  const { alerts } = await replayed(
    project,
    ['Readings'],
    [
      { Device: 'oven', Celsius: 90 },
      { Device: 'kiln', Celsius: 9 },
    ],
  );
  expect(alerts.map(({ message }) => message)).toEqual([`oven {is} @risk, \${HOME}`]);
});

test('nested fields with a default get a table of their own', async () => {
  const fallback = condition('EventFieldWithDefault', { fieldName: 'door.open', default: 1 });
  const isOpen = condition('NumberValueCondition', { op: 'IsEqualTo', threshold: 1 });
  const { project, config } = await importRule(STREAM, eventRule([field('door.open'), isOpen], [fallback]));
  const [, source] = config.sources ?? [];
  expect(source.mqtt).toEqual({ topic: 'Ovens' });
  const { alerts } = await replayed(
    project,
    [source.table],
    [{ Device: 'a', door: { open: 1 } }, { Device: 'b', door: { open: 0 } }, { Device: 'c' }],
  );
  expect(alerts.map(({ message }) => String(message)[0])).toEqual(['a', 'c']);
});

test.each([
  [
    'a filter on another attribute, and a period',
    STREAM,
    attributeRule([HOT, row('SustainedPeriodOption', [timeSpan('period', '5m')])], {
      DimensionalFilterStep: [attribute('State'), condition('TextValueCondition', { op: 'BeginsWith', value: 'r"n' })],
    }),
    { splitColumn: 'Device', where: 'State startswith_cs "r\\"n"', when: { isAbove: 80 }, andStays: '5m' },
  ],
  [
    'a threshold that is an attribute',
    STREAM,
    attributeRule([
      row('NumberBecomes', [...scalars({ op: 'BecomesLessThan' }), reference('value', 'AttributeReference', 'Limit')]),
    ]),
    { property: 'Celsius', when: { decreasesBelow: 'Limit' } },
  ],
  [
    'the length of a text',
    STREAM,
    eventRule([field('State'), condition('TextLengthCondition', { op: 'HasLengthGreaterThan', length: 3 })]),
    { property: 'strlen(State) > 3', when: { isTrue: true } },
  ],
  [
    'a query that filters one table',
    kqlSource(
      'declare query_parameters(from_:datetime, to_:datetime);\nReadings | where At between (from_ .. to_) and State != "off" | extend Over = Celsius - Limit | where Over < 99',
      true,
    ),
    eventRule([field('Over'), GETS_HOT]),
    {
      table: 'Readings',
      timeColumn: 'At',
      where: 'State != "off" and (Celsius - Limit) < 99',
      property: 'Celsius - Limit',
    },
  ],
  [
    'a query that summarizes',
    kqlSource('Readings | summarize Celsius = max(Celsius) by Device | render barchart'),
    attributeRule([GETS_HOT]),
    {
      query: 'Readings | summarize Celsius = max(Celsius) by Device\n| where Celsius > 80',
      every: '1m',
      splitColumn: 'Device',
    },
  ],
])('%s', async (_, source, rule, expected) => {
  expect((await importRule(source, rule)).config.rules).toMatchObject([expected]);
});

test.each([
  [STREAM, attributeRule([row('SomethingNew', [])]), "'SomethingNew' in 'ScalarDetectStep' is not supported"],
  [STREAM, attributeRule([HOT], { DimensionalFilterStep: [attribute('gone'), HOT] }), 'gone, which the file lacks'],
  [{ ...STREAM, type: 'simulatorSource-v1' }, attributeRule([HOT]), "'simulatorSource-v1' is not supported"],
  [kqlSource('Missing'), attributeRule([HOT]), "Unknown table 'Missing'"],
  [kqlSource('Readings | take 1'), attributeRule([condition('AnyValueChange', { op: 'Changes' })]), 'needs a table'],
])('a rule that cannot be had is left out with its reason (%#)', async (source, rule, reason) => {
  const { config, report } = await importRule(source, rule);
  expect(config.rules).toBeUndefined();
  expect(report).toMatch(new RegExp(`Left out: the rule 'rule'.*${reason}`));
});
