import { isUtf8 } from 'node:buffer';
import { EdgehouseError } from '../../core/errors.js';
import type { Field, Schema } from '../../core/types.js';
import { sampleSchema } from '../../formats/files/infer.js';
import { memoryInput } from '../../formats/files/input.js';
import { asKey } from '../../formats/settings.js';
import { networkLimits } from '../../net/limits.js';
import { quoteName } from '../../parser/quote.js';
import { literally, withSetting } from '../../settings/edit.js';
import { HttpError } from '../http/errors.js';
import type { Suggestion } from './api.js';
import type { ConsoleHost } from './host.js';

/** Names of whole numbers that are no measurements. Any other may have a fraction in the next message. */
const WHOLE_NUMBER = /(?:^|[_ -])(?:id|ts|time|timestamp|seq|count)$/i;

/** A table and a source that would take the messages of an unmatched topic, going by the last of them. */
export async function suggestionFor({ network, engine, project }: ConsoleHost, topic: string): Promise<Suggestion> {
  const payload = network.unmatched.payloadOf(topic);
  if (!payload) throw new HttpError(404, 'This topic is no longer among those that nothing takes.');
  const others = network.unmatched.newestFirst().map((each) => each.topic);
  const filter = filterFor(topic, others);
  const { format, fields, note } = await shapeOf(payload);
  const { tables, views, functions } = engine.database;
  const word = filter.match(/[A-Za-z]\w*/g)?.at(-1) ?? 'messages';
  const table = unused(word[0].toUpperCase() + word.slice(1), [...tables.keys(), ...views.keys(), ...functions.keys()]);
  const names = fields.map(({ name }) => name);
  const [time, origin] = [unused('ReceivedAt', names), unused('Topic', names)];
  const columns: Schema = [{ name: time, type: 'datetime' }, { name: origin, type: 'string' }, ...fields];
  const source = {
    name: unused(word.toLowerCase(), project.config.sources?.map(({ name }) => name) ?? []),
    mqtt: { topic: filter },
    table,
    ...(format !== 'json' && { format }),
    metadata: { [time]: 'receivedAt', [origin]: 'topic', ...(format === 'binary' && { Payload: 'payload' }) },
  };
  return {
    script: `.create-merge table ${quoteName(table)} (${columns.map(declaration).join(', ')})`,
    settings: withSetting('edgehouse.yaml', '', ['sources', 0], literally(source)),
    note,
  };
}

/** The level in which most other topics differ from this one, and in no other, is likely a device's name. */
function filterFor(topic: string, topics: readonly string[]): string {
  const levels = topic.split('/');
  const wild = (name: string, place: number): string => name.split('/').toSpliced(place, 1, '+').join('/');
  const counts = levels.map((_, place) => topics.filter((other) => wild(other, place) === wild(topic, place)).length);
  const most = Math.max(...counts);
  return most > 1 && levels.length > 1 ? wild(topic, counts.indexOf(most)) : topic;
}

async function shapeOf(payload: Buffer): Promise<{ format: string; fields: Schema; note?: string }> {
  const unread = { format: 'binary', fields: [{ name: 'Payload', type: 'string' }] } as const;
  if (payload.length === networkLimits.unmatchedPayloadBytes)
    return { ...unread, note: 'The message is too long to look into, so this stores it whole, as base64.' };
  if (!isUtf8(payload)) return { ...unread, note: 'The message is not text, so this stores it whole, as base64.' };
  const text = payload.toString().trim();
  const fields = /^[[{]/.test(text) ? await jsonFields(payload) : [];
  if (fields.length > 0) return { format: 'json', fields };
  const isNumber = /^-?\d+(?:\.\d+)?$/.test(text);
  return { format: 'text', fields: [{ name: 'Value', type: isNumber ? 'real' : 'string' }] };
}

async function jsonFields(payload: Buffer): Promise<Schema> {
  try {
    const schema = await sampleSchema(memoryInput('The message', 'json', [payload]), [], { setting: asKey });
    const isWhole = (name: string): boolean => WHOLE_NUMBER.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, '_'));
    return schema.map(({ name, type }) => ({ name, type: type === 'long' && !isWhole(name) ? 'real' : type }));
  } catch (error) {
    if (error instanceof EdgehouseError) return [];
    throw error;
  }
}

function declaration({ name, type }: Field): string {
  return `${quoteName(name)}: ${type}`;
}

function unused(name: string, taken: readonly string[]): string {
  let free = name;
  for (let count = 2; taken.includes(free); count++) free = `${name}${count}`;
  return free;
}
