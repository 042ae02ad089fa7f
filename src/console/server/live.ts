import { useEffect, useRef } from 'preact/hooks';
import type { Result } from '../results/result.js';
import { askLive, type Question } from './socket.js';
import { useWatched, type Watched } from './watch.js';

/** The most of the server's time that a page's live queries take together. */
const SHARE_OF_SERVER = 0.04;

let liveQueries = 0;

export interface LiveResult extends Result {
  /** The milliseconds until the next result. It is more than was asked for while the query is costly. */
  readonly rest: number;
}

/** The rest of a question. It is read for each run, and another key starts afresh. */
interface Details {
  readonly key: string;
  read(): Omit<Question, 'query'>;
}

export function useLiveQuery(query: string | undefined, every = 2000, details?: Details): Watched<LiveResult> {
  const lastCost = useRef(0);
  useEffect(() => {
    if (query === undefined) return;
    liveQueries++;
    lastCost.current = 0;
    return () => void liveQueries--;
  }, [query]);
  return useWatched(query && `${details?.key} ${query}`, async (signal) => {
    const { milliseconds: cost, ...result } = await askLive({ query: query ?? '', ...details?.read() }, signal);
    // One slow answer may be a hiccup. Two in a row are the query's doing.
    const rest = Math.max(every, (Math.min(cost, lastCost.current) * liveQueries) / SHARE_OF_SERVER);
    lastCost.current = cost;
    return [{ ...result, rest }, rest];
  });
}
