import { useEffect, useRef, useState } from 'preact/hooks';
import { Store, useStore } from '../store.js';
import { isAway, request } from './http.js';

/** The last good value stays through an error, so that a wall does not go blank when the network does. */
export interface Watched<T> {
  readonly value?: T;
  readonly error?: Error;
  /** When the value came, if a newer one should have come by now. */
  readonly staleSince?: number;
}

interface State<T> extends Omit<Watched<T>, 'staleSince'> {
  readonly key?: string;
  readonly receivedAt?: number;
  /** When the next value is overdue. */
  readonly deadline?: number;
}

/** Gives the value, and the milliseconds until it should be asked for again. */
type Load<T> = (signal: AbortSignal) => Promise<[value: T, rest: number]>;

const RETRY_MILLISECONDS = 3000;
const POLL_TIMEOUT_MILLISECONDS = 10_000;

const GRACE_MILLISECONDS = 4000;
/** A tab that comes back into view has this long to catch up. */
const CATCH_UP_MILLISECONDS = 1000;
const LONGEST_TIMEOUT = 2 ** 31 - 1;

const isVisible = new Store(!document.hidden);
document.addEventListener('visibilitychange', () => isVisible.set(!document.hidden));

const changes = new Store(0);

/** Call after changing something on the server. */
export function refreshAll(): void {
  changes.set(changes.value + 1);
}

const staleTimes: number[] = [];
/** When the oldest of the page's stale values came. */
export const oldestStale = new Store<number | undefined>(undefined);

function useStaleSince({ error, receivedAt, deadline }: State<unknown>, visible: boolean): number | undefined {
  const [missed, setMissed] = useState<number>();
  useEffect(() => {
    if (deadline === undefined || !visible || deadline - Date.now() > LONGEST_TIMEOUT) return;
    const timer = setTimeout(() => setMissed(deadline), Math.max(deadline - Date.now(), CATCH_UP_MILLISECONDS));
    return () => clearTimeout(timer);
  }, [deadline, visible]);
  // A refusal is shown in the value's place.
  const since = (error ? isAway(error) : missed === deadline) ? receivedAt : undefined;
  useEffect(() => {
    if (since === undefined) return;
    staleTimes.push(since);
    oldestStale.set(Math.min(...staleTimes));
    return () => {
      staleTimes.splice(staleTimes.indexOf(since), 1);
      oldestStale.set(staleTimes.length > 0 ? Math.min(...staleTimes) : undefined);
    };
  }, [since]);
  return since;
}

/** Loads again and again while the tab is visible. Another key starts afresh, and none loads nothing. */
export function useWatched<T>(key: string | undefined, load: Load<T>): Watched<T> {
  const [state, setState] = useState<State<T>>({});
  const latest = useRef(load);
  latest.current = load;
  const visible = useStore(isVisible);
  const change = useStore(changes);
  useEffect(() => {
    if (key === undefined || !visible) return;
    const stopping = new AbortController();
    let timer: number | undefined;
    const turn = async (): Promise<void> => {
      const outcome = await latest.current(stopping.signal).catch((error: Error) => error);
      if (stopping.signal.aborted) return;
      const failed = outcome instanceof Error;
      const rest = failed ? RETRY_MILLISECONDS : outcome[1];
      const receivedAt = Date.now();
      const deadline = receivedAt + rest + Math.max(GRACE_MILLISECONDS, rest / 4);
      if (failed) setState((old) => ({ ...(old.key === key && old), key, error: outcome }));
      else setState({ key, value: outcome[0], receivedAt, deadline });
      if (rest <= LONGEST_TIMEOUT) timer = setTimeout(turn, rest);
    };
    void turn();
    return () => {
      stopping.abort();
      clearTimeout(timer);
    };
  }, [key, visible, change]);
  const current = state.key === key ? state : {};
  return { value: current.value, error: current.error, staleSince: useStaleSince(current, visible) };
}

export function usePoll<T>(path: string | undefined, every: number): Watched<T> {
  return useWatched(path, async (stopping) => {
    const signal = AbortSignal.any([stopping, AbortSignal.timeout(POLL_TIMEOUT_MILLISECONDS)]);
    return [await request<T>(path ?? '', { signal }), every];
  });
}
