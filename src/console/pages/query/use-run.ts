import { useEffect, useRef, useState } from 'preact/hooks';
import type { Result } from '../../results/result.js';
import { runQuery } from '../../server/query.js';
import { refreshAll } from '../../server/watch.js';
import { isCommand } from './command.js';

const DOUBLE_PRESS_MILLISECONDS = 500;

export interface Run {
  readonly text: string;
  readonly results?: readonly Result[];
  readonly error?: Error;
  readonly milliseconds?: number;
}

export interface Runner {
  /** The latest. It has neither results nor an error while it is under way. */
  readonly run?: Run;
  start(text: string, isReadOnly?: boolean): Promise<void>;
  cancel(): void;
}

interface Started {
  readonly text: string;
  readonly began: number;
  readonly request: AbortController;
  isUnderWay: boolean;
}

/** Breaking off a request does not undo its command, so a second press would do the work twice. */
function isSecondPress(last: Started | undefined, text: string): boolean {
  if (last?.text !== text || !isCommand(text)) return false;
  return last.isUnderWay || performance.now() - last.began < DOUBLE_PRESS_MILLISECONDS;
}

export function useRun(): Runner {
  const [run, setRun] = useState<Run>();
  const last = useRef<Started | undefined>(undefined);
  useEffect(() => () => last.current?.request.abort(), []);
  const start = async (text: string, isReadOnly = false): Promise<void> => {
    if (text.trim() === '' || isSecondPress(last.current, text)) return;
    last.current?.request.abort();
    const started = { text, began: performance.now(), request: new AbortController(), isUnderWay: true };
    const { signal } = started.request;
    last.current = started;
    setRun({ text });
    const outcome = await runQuery(text, isReadOnly, signal).then(
      (results) => ({ results }),
      (error: Error) => ({ error }),
    );
    started.isUnderWay = false;
    if (!signal.aborted) setRun({ text, ...outcome, milliseconds: performance.now() - started.began });
    if (isCommand(text)) refreshAll();
  };
  const cancel = (): void => {
    last.current?.request.abort();
    setRun(undefined);
  };
  return { run, start, cancel };
}
