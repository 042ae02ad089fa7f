import type { Format } from '../../formats/decoder.js';
import { loadFormat } from '../../formats/registry.js';
import type { Engine } from '../../runtime/engine.js';
import { Acknowledger, untilTaking } from '../../runtime/flow.js';
import type { Inlet, InletOptions } from '../../runtime/inlet.js';
import { readParameters, requestOptions } from '../../runtime/request-inlets.js';
import type { Peer } from './peer.js';

const INTERNAL_ERROR = 1011;

interface Frame {
  readonly payload: Buffer;
  readonly format: Format;
}

/** An Arrow stream starts with a continuation marker and a file with its name. No MessagePack map or array does. */
function binaryFormatOf(payload: Buffer): Format {
  const start = payload.toString('latin1', 0, 6);
  return start === 'ARROW1' || start.startsWith('\xff\xff\xff\xff') ? 'arrow' : 'msgpack';
}

/** Those of a connection's text frames. */
export function ingestOptions(table: string, search: URLSearchParams): InletOptions {
  const { settings, given } = readParameters(search, ['mappingName']);
  return requestOptions({ source: 'websocket', table, format: 'json', mapping: given.mappingName }, settings);
}

/** `/ingest/{table}`. Frames are numbered from 1, and taken strictly in order. */
export class IngestSession {
  private readonly inlets = new Map<Format, Inlet>();
  private readonly acknowledger: Acknowledger<number>;
  /** Frames that wait for the engine or for a format's library. The socket is paused while there are any. */
  private readonly backlog: Frame[] = [];
  private taken = 0;
  private isFinished = false;

  constructor(
    private readonly engine: Engine,
    private readonly peer: Peer,
    private readonly jsonInlet: Inlet,
  ) {
    this.inlets.set('json', jsonInlet);
    this.acknowledger = new Acknowledger(
      engine,
      (frames) => peer.send(`{"ack":${frames.at(-1)}}`),
      () => this.fail(),
    );
    peer.socket.on('message', (payload: Buffer, isBinary) => {
      if (this.isFinished) return;
      const frame = { payload, format: isBinary ? binaryFormatOf(payload) : 'json' } as const;
      if (this.backlog.length === 0 && this.take(frame)) return;
      if (this.backlog.push(frame) === 1) this.catchUp().catch((error) => this.fail(error));
    });
  }

  finish(): Promise<void> {
    this.isFinished = true;
    return this.acknowledger.sent;
  }

  /** False if the frame has to wait. */
  private take({ payload, format }: Frame): boolean {
    const inlet = this.inlets.get(format);
    if (!inlet || this.engine.congestion) return false;
    const frame = this.taken + 1;
    try {
      this.engine.accept(inlet, { payload }, (rejection) => {
        if (rejection) this.peer.send(JSON.stringify({ frame, error: rejection.message }));
      });
    } catch (error) {
      if (this.engine.refusal === undefined) this.fail(error);
      return false;
    }
    this.taken = frame;
    this.acknowledger.add(frame);
    return true;
  }

  private async catchUp(): Promise<void> {
    const { engine, backlog, peer } = this;
    const isGone = (): boolean => this.isFinished || (!peer.isOpen && engine.refusal !== undefined);
    peer.socket.pause();
    while (backlog.length > 0) {
      const [{ format }] = backlog;
      if (!this.inlets.has(format)) {
        await loadFormat(format);
        this.inlets.set(format, engine.inlet({ ...this.jsonInlet.options, format }));
      }
      await untilTaking(engine, isGone);
      if (isGone()) return;
      const waiting = backlog.findIndex((frame) => !this.take(frame));
      backlog.splice(0, waiting < 0 ? backlog.length : waiting);
    }
    peer.socket.resume();
  }

  /** Nothing after the last acknowledgement is promised, so the client sends it again on a new connection. */
  private fail(error?: unknown): void {
    this.isFinished = true;
    if (error instanceof Error) this.peer.send(JSON.stringify({ frame: this.taken + 1, error: error.message }));
    this.peer.socket.resume();
    this.peer.socket.close(INTERNAL_ERROR, 'Frames after the last ack may not be stored.');
  }
}
