import { isUtf8 } from 'node:buffer';
import { unknownName } from '../../core/errors.js';
import type { TappedMessage } from '../../runtime/message-taps.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import { HttpError } from '../http/errors.js';
import type { RawMessage } from './api.js';
import type { ConsoleHost } from './host.js';
import { CLIENT_SOURCES } from './pipeline.js';

/** What a source has taken since someone began to ask, newest first. */
export function rawMessagesOf({ engine, project }: ConsoleHost, source: string): RawMessage[] {
  const known = [...(project.config.sources ?? []).map(({ name }) => name), ...CLIENT_SOURCES.keys()];
  if (!known.includes(source)) throw new HttpError(404, unknownName('source', source, known).message);
  return engine.intake.taps.latest(source).map(shown);
}

function shown({ time, topic, size, start }: TappedMessage): RawMessage {
  const isCut = start.length < size;
  // The cut may have gone through a character.
  const whole = (isCut ? [0, 1, 2, 3] : [0]).map((less) => start.subarray(0, start.length - less)).find(isUtf8);
  const payload = whole ? whole.toString() : start.toString('hex').replace(/..(?!$)/g, '$& ');
  return { time: formatIsoDatetime(time), topic, size, payload, isText: whole !== undefined, isCut };
}
