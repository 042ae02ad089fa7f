import { overLimit } from '../../../core/errors.js';
import { limits } from '../../../core/limits.js';
import { TreeBudget } from '../../../values/tree-budget.js';
import type { Dynamic } from '../../../values/value.js';
import { scalar } from '../record.js';
import { collectionOf, geometryOf } from './geojson.js';

/** How many lists lie around a position. */
const DEPTHS = { Point: 0, LineString: 1, MultiPoint: 1, Polygon: 2, MultiLineString: 2, MultiPolygon: 3 };
const TYPES = new Map(Object.entries(DEPTHS).map(([type, depth]) => [type.toUpperCase(), { type, depth }]));
const NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:E[+-]?\d+)?$/;

/** Reads well-known text in two dimensions. Each method gives nothing if the text is not what it reads. */
class WktReader {
  private readonly tokens: Iterator<RegExpMatchArray, undefined>;
  private readonly budget = new TreeBudget();
  private token = '';

  constructor(text: string) {
    this.tokens = text.matchAll(/[(),]|[^\s(),]+/g);
    this.take();
  }

  whole(): Dynamic | undefined {
    const geometry = this.geometry(0);
    return this.token === '' ? geometry : undefined;
  }

  private take(): string {
    const { token } = this;
    this.token = this.tokens.next().value?.[0].toUpperCase() ?? '';
    return token;
  }

  private geometry(nesting: number): Dynamic | undefined {
    // A collection is two levels of a value: a bag and an array.
    if (2 * nesting >= limits.valueDepth - 4) throw overLimit('The depth of a value', limits.valueDepth);
    const name = this.take();
    this.budget.addContainer();
    if (name === 'GEOMETRYCOLLECTION') {
      const geometries = this.list(() => this.geometry(nesting + 1));
      return geometries && collectionOf(geometries);
    }
    const kind = TYPES.get(name);
    if (!kind) return undefined;
    const coordinates = kind.type === 'Point' ? this.enclosedPosition() : this.lists(kind.depth, kind.type);
    return coordinates && geometryOf(kind.type, coordinates);
  }

  private lists(depth: number, type: string): Dynamic[] | undefined {
    if (depth > 0) return this.list(() => this.lists(depth - 1, type));
    return type === 'MultiPoint' && this.token === '(' ? this.enclosedPosition() : this.position();
  }

  private enclosedPosition(): number[] | undefined {
    const positions = this.list(() => this.position());
    return positions?.length === 1 ? positions[0] : undefined;
  }

  private position(): number[] | undefined {
    this.budget.addContainer();
    const position = [this.take(), this.take()].map((token) => (NUMBER.test(token) ? Number(token) : Number.NaN));
    return position.every(Number.isFinite) ? position : undefined;
  }

  private list<Item>(read: () => Item | undefined): Item[] | undefined {
    if (this.take() !== '(') return undefined;
    const items: Item[] = [];
    for (let item = read(); item !== undefined; item = read()) {
      items.push(item);
      const separator = this.take();
      if (separator !== ',') return separator === ')' ? items : undefined;
    }
    return undefined;
  }
}

export const wktFunction = scalar({
  name: 'geo_from_wkt',
  usage: 'text',
  doc: 'The GeoJSON for a shape in well-known text. It is null if the text is not valid, is `EMPTY` or has a third dimension.',
  examples: [['geo_from_wkt("POINT (10.75 59.91)")', { type: 'Point', coordinates: [10.75, 59.91] }]],
  params: ['string'],
  returns: 'dynamic',
  run: (text) => new WktReader(text).whole(),
});
