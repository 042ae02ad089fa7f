import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rows, run, value } from '../support/kql.js';

const SEEDED = { seed: 16, numRuns: 60 };
const RADIUS = 6_371_010;
const shape = (type, coordinates) => `dynamic(${JSON.stringify({ type, coordinates })})`;
const ring = (west, south, east, north) => [
  [west, south],
  [east, south],
  [east, north],
  [west, north],
  [west, south],
];
const polygon = (...rings) => shape('Polygon', rings);
const line = (...positions) => shape('LineString', positions);
const rounded = (geometry) =>
  JSON.parse(JSON.stringify(geometry), (_, item) => (typeof item === 'number' ? Number(item.toFixed(3)) + 0 : item));

/** Rectangles on a small grid at the equator, where they often share edges and corners. A step is about a meter. */
const STEP = 1e-5;
const METERS = (STEP * Math.PI * RADIUS) / 180;
const rectangle = fc
  .tuple(fc.nat(4), fc.nat(4), fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 3 }), fc.boolean())
  .map(([x, y, width, height, isClockwise]) => {
    const outline = ring(...[x, y, x + width, y + height].map((steps) => steps * STEP));
    return { x, y, width, height, outline: isClockwise ? outline.reverse() : outline };
  });

describe('the measures of polygons', () => {
  test('an eighth of the Earth, whichever way its ring runs', () => {
    const octant = [
      [0, 0],
      [90, 0],
      [0, 90],
      [0, 0],
    ];
    for (const given of [polygon(octant), polygon(octant.toReversed())]) {
      expect(value(`geo_polygon_area(${given})`) / RADIUS ** 2).toBeCloseTo(Math.PI / 2, 12);
      expect(value(`geo_polygon_perimeter(${given})`) / RADIUS).toBeCloseTo(1.5 * Math.PI, 12);
      expect(rounded(value(`geo_polygon_centroid(${given}).coordinates`))).toEqual([45, 35.264]);
    }
  });

  test('a hole is taken away, and the antimeridian changes nothing', () => {
    const [outer, inner] = [ring(-2, 50, 2, 54), ring(-1, 51, 1, 52)];
    const area = (...rings) => value(`geo_polygon_area(${polygon(...rings)})`);
    expect(area(outer, inner) / (area(outer) - area(inner))).toBeCloseTo(1, 10);
    expect(area(ring(178, 50, -178, 54)) / area(outer)).toBeCloseTo(1, 10);
  });

  test('small overlapping parts have their centroid between them anywhere on Earth', () => {
    const parts = [0, 1].map((step) => [
      ring(10.7 + step * STEP, 59.9 + step * STEP, 10.7 + (step + 2) * STEP, 59.9 + (step + 2) * STEP),
    ]);
    const [east, north] = value(`geo_polygon_centroid(${shape('MultiPolygon', parts)}).coordinates`);
    expect(Math.hypot(east - 10.7 - 1.5 * STEP, north - 59.9 - 1.5 * STEP) / STEP).toBeLessThan(0.05);
  });

  test('a flat ring has no area, and a hole outside its shell is refused', () => {
    const flat = [
      [10, 50],
      [10, 51],
      [10, 53],
      [10, 50],
    ];
    for (const given of [flat, flat.toReversed()]) expect(value(`geo_polygon_area(${polygon(given)})`)).toBeLessThan(1);
    expect(() => value(`geo_polygon_area(${polygon(ring(0, 0, 1, 1), ring(2, 2, 4, 4))})`)).toThrow(/hole outside/);
  });

  test('a union of rectangles measures as its squares do', () => {
    const property = fc.property(fc.array(rectangle, { minLength: 1, maxLength: 5 }), (parts) => {
      const has = (x, y) =>
        parts.some((part) => x >= part.x && x < part.x + part.width && y >= part.y && y < part.y + part.height);
      const squares = Array.from({ length: 64 }, (_, index) => [index % 8, index >> 3]).filter(([x, y]) => has(x, y));
      const sides = squares.flatMap(([x, y]) => [has(x - 1, y), has(x + 1, y), has(x, y - 1), has(x, y + 1)]);
      const [[area, perimeter, east]] = rows(`let all = ${shape(
        'MultiPolygon',
        parts.map(({ outline }) => [outline]),
      )};
        print geo_polygon_area(all), geo_polygon_perimeter(all), geo_polygon_centroid(all).coordinates[0]`);
      expect(area / METERS ** 2).toBeCloseTo(squares.length, 5);
      expect(perimeter / METERS).toBeCloseTo(sides.filter((isInner) => !isInner).length, 5);
      expect(east / STEP).toBeCloseTo(squares.reduce((sum, [x]) => sum + x + 0.5, 0) / squares.length, 1);
    });
    fc.assert(property, SEEDED);
  });
});

describe('intersections', () => {
  test('rectangles intersect if they so much as touch', () => {
    const property = fc.property(rectangle, rectangle, (a, b) => {
      const touches = a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;
      expect(value(`geo_intersects_2polygons(${polygon(a.outline)}, ${polygon(b.outline)})`)).toBe(touches);
    });
    fc.assert(property, SEEDED);
  });

  test('a line is cut by a shell and a hole, and misses when it lies in the hole', () => {
    const frame = polygon(ring(1, -2, 5, 2), ring(2, -1, 3, 1));
    expect(rounded(value(`geo_intersection_line_with_polygon(${line([0, 0], [4, 0], [9, 0])}, ${frame})`))).toEqual({
      type: 'MultiLineString',
      coordinates: [
        [
          [1, 0],
          [2, 0],
        ],
        [
          [3, 0],
          [4, 0],
          [5, 0],
        ],
      ],
    });
    expect(value(`geo_intersects_line_with_polygon(${line([2.2, 0], [2.8, 0])}, ${frame})`)).toBe(false);
    expect(value(`geo_intersects_line_with_polygon(${line([4, 0], [4.5, 0])}, ${frame})`)).toBe(true);
    expect(value(`geo_intersects_2polygons(${polygon(ring(2.2, 0, 2.8, 0.5))}, ${frame})`)).toBe(false);
  });

  test('lines can share both a stretch and a point', () => {
    const other = line([1, 0], [2, 0], [3, 1], [3, -1]);
    expect(rounded(value(`geo_intersection_2lines(${line([0, 0], [5, 0])}, ${other}).geometries`))).toEqual([
      { type: 'Point', coordinates: [3, 0] },
      {
        type: 'LineString',
        coordinates: [
          [1, 0],
          [2, 0],
        ],
      },
    ]);
  });
});

describe('cells', () => {
  test('the S2 cells of a shape hold every point that is in it or near it, and lie close to it', () => {
    const grid = 'range i from 0 to 899 step 1 | extend x = 9.9 + (i % 30) / 60.0, y = 58.9 + (i / 30) / 60.0';
    const area = polygon(ring(10, 59, 10.3, 59.3), ring(10.05, 59.05, 10.25, 59.25));
    const [[missed, furthest, covered]] = rows(`let cells = geo_polygon_to_s2cells(${area}, 13, 500); ${grid}
      | extend meters = geo_distance_point_to_polygon(x, y, ${area}), isIn = set_has_element(cells, geo_point_to_s2cell(x, y, 13))
      | summarize countif(meters <= 500 and not(isIn)), maxif(meters, isIn), countif(isIn)`);
    expect([missed, furthest < 2500, covered > 200]).toEqual([0, true, true]);
  });

  test.each(['', 'zz', '0', '-1', '8609993 7ffffff', 'ffffffffffffffff', '0x860999387ffffff'])(
    '%j is no cell',
    (token) => {
      const calls = ['s2cell_to_polygon', 's2cell_neighbors', 'h3cell_to_polygon', 'h3cell_level', 'h3cell_children'];
      expect(rows(`print ${calls.map((name) => `geo_${name}("${token}")`)}`)).toEqual([calls.map(() => null)]);
    },
  );

  test('neighbors come in the order of a recorded answer, and are fewer at the corners of the grids', () => {
    expect(value('geo_s2cell_neighbors("89c259")').join()).toBe(
      '89c25d,89c25b,89c2f7,89c257,89c2f5,89c251,89c25f,89c2f9',
    );
    expect(value('geo_s2cell_neighbors("1")')).toHaveLength(4);
    expect(value('geo_h3cell_neighbors("8009fffffffffff")')).toHaveLength(5);
  });

  test('rings around a pentagon have five sides, and a polygon around a pole is refused', () => {
    const rings = value('geo_h3cell_rings(geo_h3cell_children("8009fffffffffff", 3)[0], 3)');
    expect(rings.map((cells) => cells.length)).toEqual([1, 5, 10, 15]);
    expect(() => value('geo_polygon_to_h3cells(geo_from_wkt("POLYGON ((0 89, 120 89, -120 89, 0 89))"), 4)')).toThrow(
      /around a pole/,
    );
  });

  test('too many cells give null, and a sliver whose bounds are vast is refused', () => {
    const large = polygon(ring(0, 0, 40, 40));
    expect(rows(`print geo_polygon_to_h3cells(${large}, 15), geo_polygon_to_s2cells(${large}, 30)`)).toEqual([
      [null, null],
    ]);
    const sliver = polygon([
      [0, 0],
      [5, 5],
      [5, 5.000001],
      [0, 0],
    ]);
    expect(() => value(`geo_polygon_to_h3cells(${sliver}, 12)`)).toThrow(/square around a polygon/);
  });
});

describe('geo_from_wkt', () => {
  test.each(['MULTIPOINT (1 2, -3e0 .5)', ' multipoint((1 2),(-3 +0.5))\n'])('reads %j', (text) => {
    expect(value(`geo_from_wkt(${JSON.stringify(text)})`)).toEqual({
      type: 'MultiPoint',
      coordinates: [
        [1, 2],
        [-3, 0.5],
      ],
    });
  });

  test.each([
    '',
    'POINT',
    'POINT EMPTY',
    'POINT (1)',
    'POINT (1 2 3)',
    'POINT (1 2) x',
    'POINT (1 2, 3 4)',
    'POINT (0x1 1e999)',
    'POLYGON (1 2)',
  ])('%j is null', (text) => expect(value(`geo_from_wkt("${text}")`)).toBeNull());

  test('any run of tokens gives a shape or null, and deep nesting is refused', () => {
    const token = fc.constantFrom('POINT(', 'POLYGON(', 'GEOMETRYCOLLECTION(', '(', ')', ')', ',', '1 2', ' ', '-');
    const property = fc.property(fc.array(token), (tokens) => {
      expect(['null', 'dictionary']).toContain(value(`gettype(geo_from_wkt("${tokens.join('')}"))`));
    });
    fc.assert(property, { ...SEEDED, numRuns: 200 });
    expect(() => value('geo_from_wkt(strrep("GEOMETRYCOLLECTION(", 1000))')).toThrow(/depth/);
  });
});

describe('the lookup plug-ins', () => {
  const POINTS = 'range id from 0 to 399 step 1 | extend x = (id % 20) / 2.3, y = (id / 20) / 2.3';
  const shapes = (text) => `let Shapes = range zone from 0 to 29 step 1
    | extend w = (zone * 7) % 8, s = (zone * 3) % 7 | project zone, shape = geo_from_wkt(strcat(${text}));`;
  const TRIANGLES = shapes('"POLYGON((", w, " ", s, ",", w + 2, " ", s, ",", w, " ", s + 1, ",", w, " ", s, "))"');
  const LINES = shapes('"LINESTRING(", w, " ", s, ",", w + 2, " ", s + 1, ")"');

  test.each(
    [
      [TRIANGLES, 'geo_polygon_lookup(Shapes, shape, x, y)', 'geo_point_in_polygon(x, y, shape)'],
      [
        TRIANGLES,
        'geo_polygon_lookup(Shapes, shape, x, y, radius = 90000)',
        'geo_distance_point_to_polygon(x, y, shape) <= 90000',
      ],
      [LINES, 'geo_line_lookup(Shapes, shape, x, y, 30000)', 'geo_distance_point_to_line(x, y, shape) <= 30000'],
    ].map((row) => row.toReversed()),
  )('give the pairs for which %s', (condition, call, table) => {
    const found = rows(`${table} ${POINTS} | evaluate ${call} | project id, zone`);
    expect(found.length).toBeGreaterThan(100);
    expect(found).toEqual(
      rows(`${table} ${POINTS} | extend all = 1 | join kind=inner (Shapes | extend all = 1) on all
      | where ${condition} | project id, zone`),
    );
  });

  test('keep unmatched rows and the key when asked, and pass over what is not valid', () => {
    const zones = `let Zones = datatable(name:string, shape:dynamic)["bad", dynamic({}), "yard", ${polygon(ring(-1, -1, 1, 1))}];`;
    const trucks = 'datatable(name:string, x:real, y:real)["in", 0, 0, "out", 5, 5, "lost", real(null), real(null)]';
    const lookup = (table, options) =>
      run(`${zones} ${trucks} | evaluate geo_polygon_lookup(${table}, shape, x, y${options})`);
    expect(lookup('Zones', '')).toEqual({
      columns: ['name:string', 'x:real', 'y:real', 'name1:string'],
      rows: [['in', 0, 0, 'yard']],
    });
    const kept = lookup('Zones', ', return_unmatched = true, return_lookup_key = true').rows;
    expect(kept.map((row) => [row[3], row[4]?.type])).toEqual([
      ['yard', 'Polygon'],
      ['', undefined],
      ['', undefined],
    ]);
    expect(lookup('(Zones | take 0)', ', return_unmatched = true').rows.map((row) => row[3])).toEqual(['', '', '']);
    expect(() => lookup('Zones', ', radius = -1')).toThrow(/0 or more/);
    expect(() => lookup('Zones', ', radios = 1')).toThrow(/radius/);
  });
});
