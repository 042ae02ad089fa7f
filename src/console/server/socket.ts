import type { ScalarType } from '../../core/types.js';
import type { Result } from '../results/result.js';
import { RequestError } from './http.js';
import { parseExactly } from './json.js';
import { token } from './token.js';

export interface Question {
  readonly query: string;
  readonly parameters?: Readonly<Record<string, string>>;
}

interface Answer extends Omit<Result, 'columns'> {
  readonly columns: readonly string[];
  readonly types: readonly ScalarType[];
}

function resultOf({ columns, types, rows, visualization }: Answer): Result {
  return { columns: columns.map((name, index) => ({ name, type: types[index] })), rows, visualization };
}

const LOST = new RequestError(0, 'The connection to Edgehouse is lost.');

/** One connection to `/live`. */
class LiveSocket {
  readonly socket: WebSocket;
  /** The quickest answer so far, which is taken to be the network's part of every answer. */
  private roundTrip = Number.POSITIVE_INFINITY;
  private readonly opened: Promise<unknown>;
  private readonly waiting = new Map<number, (outcome: Result | Error) => void>();
  /** A query that costs nothing goes first, or a slow one alone would pass for a slow network. */
  private measured: Promise<unknown> | undefined;
  private lastId = 0;

  constructor() {
    const url = new URL('live', location.href);
    url.protocol = url.protocol.replace('http', 'ws');
    const encoded = btoa(token.value).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
    this.socket = new WebSocket(url, encoded ? ['edgehouse', `edgehouse.token.${encoded}`] : []);
    this.socket.onmessage = ({ data }) => this.receive(data);
    this.opened = new Promise((resolve, reject) => {
      this.socket.onopen = resolve;
      this.socket.onclose = () => {
        reject(LOST);
        for (const settle of this.waiting.values()) settle(LOST);
      };
    });
  }

  /** Gives the result, and roughly the milliseconds that the server spent on it. */
  async ask(question: Question, signal: AbortSignal): Promise<[Result, number]> {
    await this.opened;
    await (this.measured ??= this.exchange({ query: 'print 0' }, new AbortController().signal).catch(() => {}));
    return this.exchange(question, signal);
  }

  private async exchange(question: Question, signal: AbortSignal): Promise<[Result, number]> {
    signal.throwIfAborted();
    if (this.socket.readyState !== WebSocket.OPEN) throw LOST;
    const id = ++this.lastId;
    const start = performance.now();
    const outcome = await new Promise<Result | Error>((resolve) => {
      const cancel = (): void => {
        if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify({ id, cancel: true }));
        settle(signal.reason);
      };
      const settle = (ending: Result | Error): void => {
        this.waiting.delete(id);
        signal.removeEventListener('abort', cancel);
        resolve(ending);
      };
      this.waiting.set(id, settle);
      signal.addEventListener('abort', cancel);
      this.socket.send(JSON.stringify({ id, ...question }));
    });
    if (outcome instanceof Error) throw outcome;
    const elapsed = performance.now() - start;
    this.roundTrip = Math.min(this.roundTrip, elapsed);
    return [outcome, elapsed - this.roundTrip];
  }

  private receive(text: string): void {
    const settle = this.waiting.get(Number(/^\{"id":(\d+)/.exec(text)?.[1]));
    try {
      const reply = parseExactly<Answer | { error: string }>(text);
      settle?.('error' in reply ? new RequestError(400, reply.error) : resultOf(reply));
    } catch (error) {
      settle?.(error as Error);
    }
  }
}

let current: LiveSocket | undefined;
token.follow(() => current?.socket.close());

export function askLive(question: Question, signal: AbortSignal): Promise<[Result, number]> {
  if (!current || current.socket.readyState > WebSocket.OPEN) current = new LiveSocket();
  return current.ask(question, signal);
}
