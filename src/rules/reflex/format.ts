import { createHash } from 'node:crypto';
import { TICKS_PER_MILLISECOND } from '../../core/types.js';
import { ticksOf } from '../duration.js';

/** The pieces of ReflexEntities.json. */
export interface Entity {
  readonly uniqueIdentifier: string;
  readonly type: 'container-v1' | 'kqlSource-v1' | 'timeSeriesView-v1';
  readonly payload: object;
}

export interface Row {
  readonly name: string;
  readonly kind: string;
  readonly arguments: readonly object[];
}

export type ValueType = 'Number' | 'Text' | 'Logical';

/** Thrown for a rule that the other side has no way to say. The message gives the reason. */
export class Inexpressible extends Error {}

/** Holds the rules that `export` writes. */
export const CONTAINER_NAME = 'Edgehouse';

/** Activator requires a recipient, also of a rule that is stopped. No mail can reach this one. */
export const NOBODY = 'nobody@example.invalid';

const TEMPLATE_VERSION = '1.2.4';

/** A GUID that is the same at each export, so that a new one updates the rules and does not replace them. */
export function guidOf(...keys: readonly string[]): string {
  const hex = createHash('sha256').update(JSON.stringify(keys)).digest('hex');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** Each value's JavaScript type is also its type in the format. */
export function scalars(values: Readonly<Record<string, string | number | boolean>>): object[] {
  return Object.entries(values).map(([name, value]) => ({ name, type: typeof value, value }));
}

export function millisecondsOf(duration: string): number {
  return Number(ticksOf(duration)) / Number(TICKS_PER_MILLISECOND);
}

export function timeSpan(name: string, duration: string): object {
  return { name, type: 'timeSpan', value: millisecondsOf(duration) };
}

export function row(kind: string, values: readonly object[], name = kind): Row {
  return { name, kind, arguments: values };
}

export function reference(name: string, kind: 'EventReference' | 'AttributeReference', entityId: string): object {
  return { name, kind, type: 'complex', arguments: scalars({ entityId }) };
}

/** The format wants a view's template as JSON inside a string. */
export function instanceOf(id: string, templateId: string, steps: Readonly<Record<string, readonly Row[]>>): string {
  return JSON.stringify({
    templateId,
    templateVersion: TEMPLATE_VERSION,
    steps: Object.entries(steps).map(([name, rows]) => ({ name, id: guidOf(id, name), rows })),
  });
}
