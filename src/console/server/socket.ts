import type { ScalarType } from '../../core/types.js';
import type { Result } from '../results/result.js';
import { RequestError } from './http.js';
import { parseExactly } from './json.js';
import { token } from './token.js';

export interface Question {
  readonly query: string;
  readonly parameters?: Readonly<Record<string, string>>;
  /** Which of the query's results. */
  readonly result?: number;
}

export interface Answer extends Result {
  /** What it cost the server, without any waiting. */
  readonly milliseconds: number;
}

interface Reply extends Omit<Answer, 'columns'> {
  readonly columns: readonly string[];
  readonly types: readonly ScalarType[];
}

function answerOf({ columns, types, rows, visualization, milliseconds }: Reply): Answer {
  return { columns: columns.map((name, index) => ({ name, type: types[index] })), rows, visualization, milliseconds };
}

const LOST = new RequestError(0, 'The connection to Edgehouse is lost.');
const PING_MILLISECONDS = 2000;
/** How many pings in a row may go unanswered. */
const PATIENCE = { least: 4, most: 32 };
const SHORT_LIFE_MILLISECONDS = 120_000;

/**
 * One connection to `/live`. A browser can take hours to notice that a connection is dead, so while an answer is owed
 * it pings. That tells a slow query from a silent socket.
 */
class LiveSocket {
  isLost = false;
  private readonly socket: WebSocket;
  private readonly waiting = new Map<number, { question: Question; settle(outcome: Answer | Error): void }>();
  private readonly watchdog = setInterval(() => this.check(), PING_MILLISECONDS);
  private openedAt = Number.NEGATIVE_INFINITY;
  private silentChecks = 0;
  private lastId = 0;

  constructor(private readonly patience: number) {
    const url = new URL('live', location.href);
    url.protocol = url.protocol.replace('http', 'ws');
    const encoded = btoa(token.value).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
    this.socket = new WebSocket(url, encoded ? ['edgehouse', `edgehouse.token.${encoded}`] : []);
    this.socket.onmessage = ({ data }) => this.receive(data);
    this.socket.onclose = () => this.close();
    this.socket.onopen = () => {
      this.openedAt = performance.now();
      for (const [id, { question }] of this.waiting) this.send({ id, ...question });
    };
  }

  /** On a slow link, a large answer holds up the pings behind it. It would never arrive if no connection waited longer. */
  get nextPatience(): number {
    const wasHasty = this.silentChecks > this.patience && performance.now() - this.openedAt < SHORT_LIFE_MILLISECONDS;
    return wasHasty ? Math.min(2 * this.patience, PATIENCE.most) : PATIENCE.least;
  }

  ask(question: Question, signal: AbortSignal): Promise<Answer> {
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const cancel = (): void => {
        this.send({ id, cancel: true });
        settle(signal.reason);
      };
      const settle = (outcome: Answer | Error): void => {
        this.waiting.delete(id);
        signal.removeEventListener('abort', cancel);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      this.waiting.set(id, { question, settle });
      signal.addEventListener('abort', cancel);
      this.send({ id, ...question });
    });
  }

  /** Does not wait for the far end to agree, as it may be gone. */
  close(): void {
    this.isLost = true;
    clearInterval(this.watchdog);
    this.socket.close();
    for (const { settle } of this.waiting.values()) settle(LOST);
  }

  private send(request: object): void {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(request));
  }

  private check(): void {
    if (this.waiting.size === 0) return;
    if (++this.silentChecks > this.patience) this.close();
    else this.send({ id: 0, ping: true });
  }

  private receive(text: string): void {
    this.silentChecks = 0;
    const asked = this.waiting.get(Number(/^\{"id":(\d+)/.exec(text)?.[1]));
    try {
      const reply = parseExactly<Reply | { error: string }>(text);
      asked?.settle('error' in reply ? new RequestError(400, reply.error) : answerOf(reply));
    } catch (error) {
      asked?.settle(error as Error);
    }
  }
}

let current: LiveSocket | undefined;
token.follow(() => current?.close());

export function askLive(question: Question, signal: AbortSignal): Promise<Answer> {
  if (!current || current.isLost) current = new LiveSocket(current?.nextPatience ?? PATIENCE.least);
  return current.ask(question, signal);
}
