import type { Socket } from 'node:net';
import { retryLater } from '../../connector/retry.js';
import { messageOf } from '../../core/errors.js';
import { type Address, addressText } from '../address.js';
import { connectTo } from '../tls.js';
import { type Api, apiVersions, requestHeader, saslAuthenticate, saslHandshake } from './apis.js';
import { Code } from './errors.js';
import { kafkaLimits } from './limits.js';
import { signIn } from './sasl.js';
import type { Access, Sasl } from './settings.js';
import { bytes, Reader } from './wire.js';

const SIZE_BYTES = 4;

interface Pending {
  readonly id: number;
  /** How long the broker may hold its answer on purpose. */
  readonly waitMilliseconds: number;
  resolve(answer: Reader): void;
  reject(error: Error): void;
}

/** One socket to one broker, which answers requests in their order. Any failure ends it, and all that waits on it. */
export class Connection {
  private readonly socket: Socket;
  private readonly ready: Promise<void>;
  private readonly pending: Pending[] = [];
  private spoken = new Map<number, { oldest: number; newest: number }>();
  private chunks: Buffer[] = [];
  private receivedBytes = 0;
  private neededBytes = SIZE_BYTES;
  private lastId = 0;
  private answers = 0;
  private failure: Error | undefined;

  constructor(
    private readonly address: Address,
    private readonly access: Access,
    /** How long the broker may stay silent. A long answer on a slow line may take longer. */
    private readonly timeoutMilliseconds: number,
  ) {
    this.socket = connectTo(address, access.tls)
      .on('data', (chunk) => this.receive(chunk))
      .on('timeout', () => this.fail(`it gave no answer within ${timeoutMilliseconds / 1000} s`))
      .on('error', (error: NodeJS.ErrnoException) => this.fail(`${error.message.trim() || error.code}`))
      .on('close', () => this.fail(`it closed the connection${this.likelyCause()}`));
    this.ready = this.greet().catch((error) => this.fail(messageOf(error)));
  }

  get hasEnded(): boolean {
    return this.failure !== undefined;
  }

  async ask<Request, Answer>(api: Api<Request, Answer>, request: Request, waitMilliseconds = 0): Promise<Answer> {
    await this.ready;
    return this.send(api, request, waitMilliseconds);
  }

  close(): void {
    this.fail('the connection was closed here');
  }

  private async greet(): Promise<void> {
    const { apis } = await this.send(apiVersions, {});
    this.spoken = new Map(apis.map((api) => [api.key, api]));
    if (this.access.sasl) await this.authenticate(this.access.sasl);
  }

  private async authenticate(sasl: Sasl): Promise<void> {
    const { mechanism = 'PLAIN' } = sasl;
    const { error, mechanisms } = await this.send(saslHandshake, { mechanism });
    if (error !== Code.NONE)
      throw new Error(`it does not take SASL ${mechanism}, but ${mechanisms.join(', ') || 'no SASL'}`);
    await signIn(sasl, async (token) => {
      const answer = await this.send(saslAuthenticate, { token: Buffer.from(token) });
      if (answer.error !== Code.NONE)
        throw new Error(`it refused the sign-in: ${answer.message || Code[answer.error]}`);
      return answer.token.toString();
    });
  }

  private async send<Request, Answer>(
    api: Api<Request, Answer>,
    request: Request,
    waitMilliseconds = 0,
  ): Promise<Answer> {
    const { oldest = 0, newest = api.key === apiVersions.key ? 0 : -1 } = this.spoken.get(api.key) ?? {};
    const version = api.versions.find((candidate) => candidate >= oldest && candidate <= newest);
    if (version === undefined) this.fail(`it does not speak version ${api.versions.join(' or ')} of ${api.name}`);
    if (this.failure || version === undefined) throw this.failure;
    const id = (this.lastId = (this.lastId + 1) % 2 ** 31);
    const header = requestHeader.write({ key: api.key, version, id, clientId: 'edgehouse' }, 0);
    this.socket.write(bytes.write(Buffer.concat([header, api.request.write(request, version)]), 0));
    const answer = await new Promise<Reader>((resolve, reject) => {
      if (this.pending.push({ id, waitMilliseconds, resolve, reject }) === 1) this.watchSilence();
    });
    try {
      return api.answer.read(answer, version);
    } catch (error) {
      this.fail(`its answer to ${api.name} cannot be read, as ${messageOf(error)}`);
      throw this.failure;
    }
  }

  private receive(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.receivedBytes += chunk.length;
    if (this.receivedBytes < this.neededBytes) return;
    let rest = Buffer.concat(this.chunks);
    while (!this.failure) {
      this.neededBytes = SIZE_BYTES + (rest.length < SIZE_BYTES ? 0 : rest.readUInt32BE());
      if (this.neededBytes > kafkaLimits.batchBytes)
        this.refuseAnswer(`is over ${kafkaLimits.batchBytes / 2 ** 20} MiB`);
      if (rest.length < this.neededBytes) break;
      this.deliver(rest.subarray(SIZE_BYTES, this.neededBytes));
      rest = rest.subarray(this.neededBytes);
    }
    this.chunks = [rest];
    this.receivedBytes = rest.length;
  }

  private deliver(frame: Buffer): void {
    if (frame.length < SIZE_BYTES || frame.readInt32BE() !== this.pending[0]?.id) this.refuseAnswer('fits no request');
    else {
      this.answers++;
      this.pending.shift()?.resolve(new Reader(frame.subarray(SIZE_BYTES)));
      this.watchSilence();
    }
  }

  private refuseAnswer(fault: string): void {
    this.fail(this.answers === 0 ? `it does not answer as Kafka does${this.likelyCause()}` : `an answer ${fault}`);
  }

  private watchSilence(): void {
    const [next] = this.pending;
    this.socket.setTimeout(next ? this.timeoutMilliseconds + next.waitMilliseconds : 0);
  }

  /** A broker just hangs up on a client that lacks TLS or, after the request for versions, on one that has not signed in. */
  private likelyCause(): string {
    const { tls, sasl } = this.access;
    if (this.answers === 0 && !tls) return ". It may need 'tls'";
    return this.answers === 1 && !sasl ? ". It may need 'sasl'" : '';
  }

  private fail(reason: string): void {
    this.failure ??= retryLater(
      `The Kafka broker ${addressText(this.address)} cannot be used: ${reason.replace(/\.$/, '')}.`,
    );
    this.socket.destroy();
    for (const { reject } of this.pending.splice(0)) reject(this.failure);
  }
}
