import { invalid, overLimit } from '../../core/errors.js';
import { networkLimits } from '../limits.js';
import { ProtocolError, Reason } from './fields.js';

const LONGEST_TOPIC = 65_535;
/** `$queue/` is EMQX's shared subscription without a group. */
const SHARED = /^\$(?:share\/[^/+#]+|queue)\//;
/** UTF-16 units of the topics that one cache holds, with an allowance for each entry. */
const CACHE_LENGTH = 8 * 1024 * 1024;
const CACHE_ENTRY_LENGTH = 64;

/** Throws unless a message can be published to it. */
export function checkTopic(topic: string): void {
  if (topic === '' || /[+#\0]/.test(topic))
    throw new ProtocolError(Reason.invalidTopic, "A message's topic cannot be empty or hold +, # or NUL.");
  checkSize(topic);
}

export function checkFilter(filter: string): void {
  const levels = unshared(filter).split('/');
  const isWellFormed = (level: string, index: number): boolean =>
    !/[+#\0]/.test(level) || level === '+' || (level === '#' && index === levels.length - 1);
  if (!levels.every(isWellFormed))
    throw invalid(`'${filter}' is not a topic filter: + stands for one whole level, and # for all the last ones.`);
  if (isShared(filter) && (unshared(filter) === filter || unshared(filter) === ''))
    throw invalid(`'${filter}' is not a shared subscription. Write $share/GROUP/FILTER or $queue/FILTER.`);
  checkSize(filter);
}

function checkSize(topic: string): void {
  const { topicLevels } = networkLimits;
  // Most topics are too short to pass either limit.
  if (topic.length < topicLevels) return;
  if (Buffer.byteLength(topic) > LONGEST_TOPIC) throw overLimit('The size of a topic in bytes', LONGEST_TOPIC);
  if (topic.split('/').length > topicLevels) throw overLimit('The number of levels in a topic', topicLevels);
}

export function isShared(filter: string): boolean {
  return filter.startsWith('$share/') || filter.startsWith('$queue/');
}

export function unshared(filter: string): string {
  return filter.replace(SHARED, '');
}

/** Whether a subscription brings the messages of a topic. A broker that does not know its prefix takes it as a level. */
export function receives(filter: string, topic: string): boolean {
  return overlaps(unshared(filter), topic) || overlaps(filter, topic);
}

/** Whether some topic matches both filters. A topic is a filter with no wildcard, so this also tests a match. */
export function overlaps(first: string, second: string): boolean {
  // A filter that starts with a wildcard leaves out the broker's own topics.
  if (first.startsWith('$') !== second.startsWith('$')) return false;
  const left = first.split('/');
  const right = second.split('/');
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    if (left[index] === '#' || right[index] === '#') return true;
    if (index === left.length || index === right.length) return false;
    if (left[index] !== right[index] && left[index] !== '+' && right[index] !== '+') return false;
  }
  return true;
}

/** Whether a filter matches every topic that another does. It makes no garbage, as it can run for each message. */
export function covers(wide: string, narrow: string): boolean {
  if (wide.startsWith('$') !== narrow.startsWith('$')) return false;
  let inNarrow = 0;
  for (let inWide = 0; inWide <= wide.length; ) {
    if (wide[inWide] === '#') return true;
    if (inNarrow > narrow.length || narrow[inNarrow] === '#') return false;
    const wideEnd = endOfLevel(wide, inWide);
    const narrowEnd = endOfLevel(narrow, inNarrow);
    if (wide[inWide] !== '+') {
      if (wideEnd - inWide !== narrowEnd - inNarrow) return false;
      while (inWide < wideEnd) if (wide.charCodeAt(inWide++) !== narrow.charCodeAt(inNarrow++)) return false;
    }
    inWide = wideEnd + 1;
    inNarrow = narrowEnd + 1;
  }
  return inNarrow > narrow.length;
}

function endOfLevel(topic: string, start: number): number {
  const slash = topic.indexOf('/', start);
  return slash < 0 ? topic.length : slash;
}

/** The narrowest filter that matches all that two overlapping ones do. */
export function covering(first: string, second: string): string {
  const left = first.split('/');
  const right = second.split('/');
  const levels: string[] = [];
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    if (left[index] === '#' || right[index] === '#') return [...levels, '#'].join('/');
    levels.push(left[index] === right[index] ? left[index] : '+');
  }
  return levels.join('/');
}

/** What follows from a topic, worked out once. Topics repeat, and when too many do not, it starts afresh. */
export class TopicCache<T> {
  private readonly known = new Map<string, T>();
  private length = 0;

  constructor(private readonly work: (topic: string) => T) {}

  get(topic: string): T {
    const known = this.known.get(topic);
    if (known !== undefined) return known;
    const value = this.work(topic);
    if (this.length > CACHE_LENGTH) this.clear();
    this.length += topic.length + CACHE_ENTRY_LENGTH;
    this.known.set(topic, value);
    return value;
  }

  clear(): void {
    this.known.clear();
    this.length = 0;
  }
}
