/**
 * A function call cannot pause. The long loops inside functions therefore report their steps here, which ends a call
 * when its query is out of time, or when the call alone has held the thread for too long.
 */
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { ProcessorTimer } from './processor-timer.js';
import type { Run } from './run.js';
import { Task } from './task.js';

const STEPS_BETWEEN_CHECKS = 16_384;

const timer = new ProcessorTimer();
let steps = 0;
let isLimited = false;

/** Generated loops call it before their first call, and between costly ones. */
export function startCall(run: Run): void {
  isLimited = run.limitsCalls || run.task !== undefined;
  timer.restart();
}

/** Only for code that a generated loop calls. A step is a few nanoseconds to a microsecond. */
export function spend(count = 1): void {
  steps += count;
  if (steps < STEPS_BETWEEN_CHECKS) return;
  steps = 0;
  if (!isLimited) return;
  Task.current?.check();
  if (timer.hasPassed(limits.callMilliseconds)) {
    throw overLimit('The time that one function call takes', `${limits.callMilliseconds / 1000} s`);
  }
}
