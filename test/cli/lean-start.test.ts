import { setFlagsFromString } from 'node:v8';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { beginLeanStart } from '../../src/cli/lean-start.js';

vi.mock('node:v8');

beforeEach(() => void vi.useFakeTimers());
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.resetAllMocks();
});

const isOptimizing = () => vi.mocked(setFlagsFromString).mock.lastCall?.[0].split(' ').includes('--opt');

function hasWorked(milliseconds: number) {
  vi.spyOn(process, 'cpuUsage').mockReturnValue({ user: milliseconds * 1000, system: 0 });
}

test('a start stays lean while it only waits, and gets the optimizer once it has real work', () => {
  const start = beginLeanStart();
  hasWorked(200);
  start.endIfLong();
  hasWorked(300);
  vi.advanceTimersByTime(60_000);
  expect(isOptimizing()).toBe(false);
  hasWorked(500);
  vi.advanceTimersByTime(100);
  expect(isOptimizing()).toBe(true);
  expect(vi.getTimerCount()).toBe(0);
});

test('a server that is ready gets the optimizer, and a collection only after a short start', () => {
  const long = beginLeanStart();
  long.end();
  long.finish();
  expect(vi.getTimerCount()).toBe(0);
  beginLeanStart().finish();
  expect(isOptimizing()).toBe(true);
  expect(vi.getTimerCount()).toBe(1);
});
