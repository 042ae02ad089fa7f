import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { imported, READINGS, replayed, SCHEMA_FILE } from './support.js';

const DASHBOARD_FILE = 'Ovens.KQLDashboard/RealTimeDashboard.json';
const STREAM_FILE = 'Oven events.Eventstream/eventstream.json';
const platform = (displayName: string, logicalId: string) => ({
  metadata: { type: 'Any', displayName },
  config: { logicalId },
});

describe('a database', () => {
  test('has its commands put in an order that loads, and those that are refused made comments', async () => {
    const script = [
      '.create-or-alter materialized-view Last on table Readings { Readings | summarize max(At) by Device }',
      '.create-or-alter external table Far (a:int) kind=delta\r\n(h@"https://far.example/x;secret")',
      READINGS,
      '.alter table Readings policy what # ever\r.drop table Readings &',
      '.create function with (skipvalidation = "true") Broken() { Gone }',
    ].join('\r\n');
    const { project, files, report } = await imported({ [SCHEMA_FILE]: script });
    expect(project.commands.map(({ command }) => command.kind)).toEqual([
      'define-tables',
      'define-function',
      'define-view',
    ]);
    expect(files.get('schema.kql')).not.toContain('secret');
    expect(report).toMatch(
      /Changed: .*Last.*moved down.*Left out: .*external table Far.*To do: the function 'Broken'/s,
    );
  });

  test('is chosen by name, and the items of another are left out', async () => {
    const files = {
      [SCHEMA_FILE]: READINGS,
      'B.KQLDatabase/DatabaseSchema.kql': '.create table Other (a:int)',
      'B.KQLDatabase/.platform': platform('Office', '11112222-3333-4444-5555-666677778888'),
      'Clean.Notebook/.platform': platform('Clean', ''),
      'Q.KQLQueryset/RealTimeQueryset.json': {
        queryset: {
          dataSources: [{ id: 'b', databaseItemId: '88887777-6666-5555-4444-333322221111' }],
          tabs: [{ title: 'Theirs', content: 'Other', dataSourceId: 'b' }, { content: 'Readings\r\n| count' }],
        },
      },
      'Cut.Reflex/ReflexEntities.json': '[{"uniq',
    };
    await expect(imported(files)).rejects.toThrow('--database: Office, Plant');
    await expect(imported(files, { database: 'Plan' })).rejects.toThrow("Did you mean 'Plant'?");
    const { config, report } = await imported(files, { database: 'Plant' });
    expect(config.savedQueries).toEqual([{ title: 'Tab 2', folder: 'Q', query: 'Readings\n| count' }]);
    expect(report).toMatch(/not valid JSON.*'Theirs'. It belongs to the database 'Office'.*nothing of its type/s);
  });
});

describe('an Eventstream', () => {
  const column = (columnName: string, ...fields: string[]) => ({
    columnName,
    columnPathSegments: fields.map((field) => ({ field })),
  });
  function stream(operators: [type: string, properties: object][], properties: object = {}, schema = READINGS) {
    const from = (index: number) => [{ name: `node ${index}` }];
    return imported({
      [SCHEMA_FILE]: schema,
      [STREAM_FILE]: {
        sources: [{ name: 'node 0', type: 'AzureEventHub' }],
        operators: operators.map(([type, properties], index) => ({
          name: `node ${index + 1}`,
          type,
          properties,
          inputNodes: from(index),
        })),
        destinations: [
          {
            name: 'out',
            type: 'Eventhouse',
            inputNodes: from(operators.length),
            properties: { tableName: 'Readings', ...properties },
          },
        ],
      },
    });
  }

  test('becomes a source with its mapping', async () => {
    const mapping = `.create table Readings ingestion json mapping 'M' '[{"column":"Device","Properties":{"Path":"$.id"}}]'`;
    const { config } = await stream([], { mappingRuleName: 'M' }, `${READINGS}\n${mapping}`);
    expect(config.sources).toEqual([
      { name: 'Readings', mqtt: { topic: 'Oven-events' }, table: 'Readings', mapping: 'M' },
    ]);
  });

  test('has its filters, expansions and field changes made a policy', async () => {
    const { project, config } = await stream([
      ['Expand', { column: column('all probes'), ignoreMissingOrEmpty: true }],
      [
        'Filter',
        {
          conditions: [
            {
              column: column('all probes', 't'),
              operatorType: 'GreaterThan',
              value: { dataType: 'BigInt', value: '20' },
            },
            {
              column: column('mode'),
              operatorType: 'NotEquals',
              value: { dataType: 'Nvarchar(max)', value: 'x" or "' },
            },
          ],
        },
      ],
      [
        'ManageFields',
        {
          columns: [
            {
              type: 'Cast',
              alias: 'Celsius',
              properties: { targetDataType: 'Float', column: column('all probes', 't') },
            },
            { type: 'FunctionCall', alias: 'Device', properties: { functionName: 'Upper', arguments: [column('id')] } },
            { type: 'Rename', alias: 'State', properties: { column: column('mode') } },
          ],
        },
      ],
    ]);
    const probes = [{ t: 20.5 }, { t: 20 }, { t: '31' }];
    const messages = ['on', 'x" or "', undefined].map((mode) => ({ id: 'oven', mode, 'all probes': probes }));
    const { rows } = await replayed(
      project,
      [config.sources?.[0].table ?? ''],
      messages,
      'Readings | project Device, Celsius, State',
    );
    expect(rows).toEqual([20.5, 31].map((Celsius) => ({ Device: 'OVEN', Celsius, State: 'on' })));
  });

  test('gives no source where an operator cannot be had, as its table would get the wrong rows', async () => {
    const { config, report } = await stream([['GroupBy', {}]]);
    expect(config.sources).toBeUndefined();
    expect(report).toContain("the operator 'GroupBy' is not imported");
  });
});

describe('a dashboard', () => {
  const layout = { x: 2, y: 0, width: 9, height: 7 };
  const dashboard = async (file: object) => {
    const { config, report } = await imported({ [SCHEMA_FILE]: READINGS, [DASHBOARD_FILE]: file });
    return { ...config.dashboards?.[0], report };
  };

  test.each([
    ['table', {}, 'Readings'],
    [
      'stackedarea',
      { xColumn: 'At', yColumns: ['Celsius', 'Gone'], seriesColumns: ['Device'] },
      'Readings\n| render areachart with (kind = stacked, xcolumn = At, ycolumns = Celsius, series = Device)',
    ],
    ['card', { multiStat__valueColumn: 'Limit' }, 'Readings\n| take 1\n| project Limit'],
    ['multistat', {}, 'Readings\n| project Device = tostring(Device), Celsius'],
    [
      'map',
      { map__longitudeColumn: 'Limit', map__latitudeColumn: 'Celsius' },
      'Readings\n| project Longitude = todouble(Limit), Latitude = todouble(Celsius), Label = tostring(Device)\n| render scatterchart with (kind = map)',
    ],
    ['plotly', {}, 'Readings'],
  ])('draws a %s', async (visualType, visualOptions, query) => {
    const { tiles, draft } = await dashboard({
      tiles: [{ visualType, visualOptions, layout, query: 'Readings\r\n| render piechart; // old' }],
    });
    expect([draft, tiles]).toMatchObject([undefined, [{ query, at: [3, 1], width: 9, height: 7 }]]);
  });

  test('finds the GeoJSON points of a map', async () => {
    const query =
      'Readings | summarize N = count() by Cell = geo_point_to_s2cell(Limit, Celsius) | project P = geo_s2cell_to_central_point(Cell), N';
    const { tiles, draft } = await dashboard({ tiles: [{ visualType: 'map', layout, query }] });
    expect(draft).toBeUndefined();
    expect(tiles?.[0].query).toContain(
      'Longitude = todouble(P.coordinates[0]), Latitude = todouble(P.coordinates[1]), Value = todouble(N)',
    );
  });

  test('keeps its pages, parameters and base queries, and a tile that does not run', async () => {
    const ref = (queryId: string) => ({ queryRef: { queryId } });
    const result = await dashboard({
      pages: [
        { id: 'a', name: 'Now' },
        { id: 'b', name: 'Now' },
      ],
      queries: [
        { id: 'base', text: 'Readings | where At > begin and Device in (_devices) and Celsius > _over' },
        { id: 'devices', text: 'Readings | distinct State, Device' },
      ],
      baseQueries: [{ id: 'chosen', variableName: 'Chosen', queryId: 'base' }],
      parameters: [
        {
          kind: 'duration',
          beginVariableName: 'begin',
          endVariableName: 'end',
          defaultValue: { kind: 'dynamic', count: 2, unit: 'weeks' },
        },
        {
          kind: 'string',
          variableName: '_devices',
          selectionType: 'array',
          includeAllOption: true,
          allIsNull: false,
          dataSource: { ...ref('devices'), columns: { value: 'Device' } },
        },
        {
          kind: 'float',
          variableName: '_over',
          displayName: 'Over',
          selectionType: 'freetext',
          defaultValue: { kind: 'value', value: 1.5 },
        },
        { kind: 'string', variableName: 'a); print (1', displayName: 'Odd' },
      ],
      tiles: [
        { title: 'All', visualType: 'table', pageId: 'a', layout, queryRef: { baseQueryId: 'chosen' } },
        { title: 'Far', visualType: 'line', pageId: 'b', layout, query: 'Gone' },
      ],
    });
    expect(result).toMatchObject({
      draft: true,
      timeRange: '14d',
      parameters: [
        {
          name: '_devices',
          multiple: true,
          all: 'values',
          query: 'Readings | distinct State, Device\n| project Device',
        },
        { name: '_over', label: 'Over', type: 'real', default: 1.5 },
      ],
      baseQueries: { Chosen: expect.stringMatching(/^let begin = _startTime;\nReadings/) },
      pages: [
        { title: 'Now', tiles: [{ query: 'Chosen' }] },
        { title: 'Now 2', tiles: [{ title: 'Far' }] },
      ],
    });
    expect(result.report.match(/^(?:To do|Left out).*?'\./gm)).toEqual([
      "Left out: the parameter 'Odd'.",
      "To do: the tile 'Far' on 'Now 2'.",
    ]);
  });

  test('has any text come back from edgehouse.yaml as it was', async () => {
    const piece = fc.constantFrom(
      ...'a \n\t\r#:"\'\\{}[]-|>&*!%@`$\0\x1b\x7f\x85\u00a0\u2028\ufeff\ud800',
      `\${HOME}`,
      '\n---\n',
      '\nlisten: x',
      'null',
      '010',
      '1e3',
    );
    const texts = fc
      .sample(fc.array(piece, { minLength: 1, maxLength: 8 }), { seed: 1, numRuns: 1000 })
      .map((pieces) => pieces.join(''));
    const pages = Array.from({ length: 10 }, (_, id) => ({ id: `${id}`, name: `${id}` }));
    const tiles = texts.map((description, index) => ({
      description,
      visualType: 'markdownCard',
      layout,
      pageId: `${Math.floor(index / 100)}`,
    }));
    expect(
      (await dashboard({ pages, tiles })).pages?.flatMap((page) => page.tiles.map(({ description }) => description)),
    ).toEqual(texts);
  });
});
