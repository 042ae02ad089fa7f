import { messageOf } from '../../core/errors.js';
import { Routine } from '../../core/routine.js';
import { TICKS_PER_MINUTE, TICKS_PER_SECOND } from '../../core/types.js';
import { AWAITS_DEFINITION } from '../../formats/decoder.js';
import type { Engine } from '../engine.js';
import type { InletOptions } from '../inlet.js';
import type { Letter } from './letters.js';
import { Retry } from './retry.js';

/** A node's birth and those of its devices come together, and one pass over the letters does for all. */
const GATHERING = TICKS_PER_SECOND;

const only = ({ Reason }: Letter): boolean => Reason.endsWith(AWAITS_DEFINITION);

/** Stores the Sparkplug messages that were kept for want of a birth, once it has come. It ends with the signal. */
export function retryWhenDefined(engine: Engine, sources: () => readonly InletOptions[], signal: AbortSignal): void {
  const due = new Set<string>();
  const routine = new Routine(engine.clock, async () => {
    for (const source of [...due]) {
      due.delete(source);
      try {
        signal.throwIfAborted();
        const { stored } = await new Retry(engine, sources(), { source, only }).run(signal);
        if (stored > 0) engine.log('info', `Stored ${stored} dead letters of '${source}', whose birth has come.`);
      } catch (error) {
        if (signal.aborted) break;
        engine.log('warn', `The dead letters of '${source}' could not be tried again yet: ${messageOf(error)}`);
        due.add(source);
      }
    }
    return due.size > 0 ? TICKS_PER_MINUTE : undefined;
  });
  const retrySoon = (source: string): void => {
    due.add(source);
    routine.runWithin(GATHERING);
  };
  engine.events.on('defined', retrySoon);
  signal.addEventListener('abort', () => void routine.close());
  // A birth may have come just before the last stop.
  for (const { source, format } of sources()) if (format === 'sparkplug') retrySoon(source);
}
