import { execFile, execFileSync } from 'node:child_process';
import { createHash, createHmac, pbkdf2Sync } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { createServer as createTlsServer, type TlsOptions } from 'node:tls';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { mockCluster } from '../../bench/sockets/kafka.js';
import * as apis from '../../src/net/kafka/apis.js';
import { bytes, Reader } from '../../src/net/kafka/wire.js';

export async function kcat(options: string[], input: string | Buffer = '') {
  const running = promisify(execFile)('kcat', options, { timeout: 20_000 });
  running.child.stdin?.on('error', () => {}).end(input);
  return (await running).stdout;
}

/** The mock cluster, with kcat as its other client. */
export async function startKafka(brokerCount = 1) {
  const { brokers, stop } = await mockCluster(brokerCount);
  onTestFinished(stop);
  return {
    brokers,
    produce: (topic: string, lines: string[], options: string[] = []) =>
      kcat(['-P', '-b', brokers, '-t', topic, ...options], `${lines.join('\n')}\n`),
    consume(topic: string): { partition: number; key: string | null; payload: string }[] {
      const options = ['-C', '-b', brokers, '-t', topic, '-eqJ', '-X', 'check.crcs=true', '-X', 'fetch.wait.max.ms=5'];
      const lines = execFileSync('kcat', [...options, '-X', 'allow.auto.create.topics=true'], {
        encoding: 'utf8',
        maxBuffer: 2 ** 26,
      });
      return lines.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
    },
  };
}

type AnyApi = apis.Api<unknown, unknown>;
type Editable<T> = T extends Buffer | bigint ? T : { -readonly [Key in keyof T]: Editable<T[Key]> };
type Login = { mechanism: string; username: string; password: string };

function onFrames(socket: Socket, take: (frame: Buffer) => void) {
  let rest = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= 4 && rest.length >= 4 + rest.readUInt32BE()) {
      const frame = rest.subarray(4, 4 + rest.readUInt32BE());
      rest = rest.subarray(4 + frame.length);
      take(frame);
    }
  });
}

/** The server's side of a sign-in. Each step gives its answer, and the last throws for a wrong password. */
function* verifier({ mechanism, username, password }: Login, first: string): Generator<string, string, string> {
  if (mechanism === 'PLAIN') {
    if (first !== `\0${username}\0${password}`) throw new Error();
    return '';
  }
  const [hash, size] = mechanism.endsWith('256') ? ['sha256', 32] : ['sha512', 64];
  const hmac = (key: Buffer, text: string) => createHmac(hash, key).update(text).digest();
  const [, name, nonce] = /^n,,n=([^,]*),r=(.*)$/.exec(first) ?? [];
  const challenge = `r=${nonce}more,s=${btoa('salt')},i=4096`;
  const [reply, proof] = (yield challenge).split(',p=');
  const transcript = `${first.slice(3)},${challenge},${reply}`;
  const salted = pbkdf2Sync(password, 'salt', 4096, size, hash);
  const storedKey = createHash(hash).update(hmac(salted, 'Client Key')).digest();
  const shownKey = hmac(storedKey, transcript).map((byte, index) => byte ^ Buffer.from(proof, 'base64')[index]);
  const user = name.replaceAll('=2C', ',').replaceAll('=3D', '=');
  if (user !== username || !createHash(hash).update(shownKey).digest().equals(storedKey)) throw new Error();
  return `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`;
}

/** Stands before a mock cluster of one broker, and adds what that lacks: TLS, SASL, and answers of a test's choosing. */
export async function frontOf(
  { brokers }: { brokers: string },
  { tls, login }: { tls?: TlsOptions; login?: Login } = {},
) {
  const sockets = new Set<Socket>();
  const edits = new Map<number, { api: AnyApi; edit(answer: unknown): unknown }>();
  const intercepts = new Map<number, { api: AnyApi; answerTo(request: unknown): unknown }>();
  const serve = (near: Socket) => {
    const far = connect(Number(brokers.split(':')[1]), '127.0.0.1');
    for (const socket of [near, far]) {
      sockets.add(socket.setNoDelay().on('error', () => {}));
      socket.on('close', () => [near, far].map((each) => each.destroy()));
    }
    const asked = new Map<number, { key: number; version: number }>();
    const send = (id: number, body: Buffer) =>
      near.write(bytes.write(Buffer.concat([Buffer.from(Int32Array.of(id).buffer).reverse(), body]), 0));
    let isSignedIn = !login;
    let steps: ReturnType<typeof verifier> | undefined;
    onFrames(near, (frame) => {
      const body = new Reader(frame);
      const { key, version, id } = apis.requestHeader.read(body, 0);
      const answer = (api: AnyApi, value: unknown) => send(id, api.answer.write(value, version));
      if (login && key === apis.saslHandshake.key) {
        const error = apis.saslHandshake.request.read(body, version).mechanism === login.mechanism ? 0 : 33;
        return answer(apis.saslHandshake, { error, mechanisms: [login.mechanism] });
      }
      if (login && key === apis.saslAuthenticate.key) {
        const token = apis.saslAuthenticate.request.read(body, version).token.toString();
        try {
          const { value, done = false } = (steps ??= verifier(login, token)).next(token);
          isSignedIn = done;
          return answer(apis.saslAuthenticate, { error: 0, message: '', token: Buffer.from(value) });
        } catch {
          return answer(apis.saslAuthenticate, { error: 58, message: 'Invalid credentials', token: Buffer.alloc(0) });
        }
      }
      if (!isSignedIn && key !== apis.apiVersions.key) return near.destroy();
      const intercept = intercepts.get(key);
      const own = intercept?.answerTo(intercept.api.request.read(new Reader(frame.subarray(body.at)), version));
      if (intercept && own) return answer(intercept.api, own);
      asked.set(id, { key, version });
      return far.write(bytes.write(frame, 0));
    });
    onFrames(far, (frame) => {
      const id = frame.readInt32BE();
      const { key, version } = asked.get(id) as { key: number; version: number };
      const change = key === apis.apiVersions.key && version > 0 ? undefined : edits.get(key);
      if (!change) return send(id, frame.subarray(4));
      const { api, edit } = change;
      const answer = api.answer.read(new Reader(frame.subarray(4)), version);
      edit(answer);
      return send(id, api.answer.write(answer, version));
    });
  };
  const server = (tls ? createTlsServer(tls, serve) : createServer(serve)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address() as AddressInfo;
  const front = {
    port,
    brokers: `127.0.0.1:${port}`,
    /** Where the cluster tells its clients to connect. */
    advertisedPort: port,
    /** Changes the cluster's answers in place, after any earlier edit. */
    edit<Request, Answer>(api: apis.Api<Request, Answer>, edit: (answer: Editable<Answer>) => unknown) {
      const earlier = edits.get(api.key)?.edit;
      edits.set(api.key, { api, edit: (answer: Editable<Answer>) => [earlier?.(answer), edit(answer)] });
    },
    /** Answers in the cluster's place, where it gives an answer. */
    intercept: <Request, Answer>(api: apis.Api<Request, Answer>, answerTo: (request: Request) => Answer | false) =>
      intercepts.set(api.key, { api, answerTo }),
  };
  front.edit(apis.metadata, ({ brokers }) => (brokers[0].port = front.advertisedPort));
  front.edit(apis.findCoordinator, (answer) => (answer.port = front.advertisedPort));
  front.edit(apis.apiVersions, (answer) =>
    answer.apis.push({ key: 17, oldest: 0, newest: 1 }, { key: 36, oldest: 0, newest: 0 }),
  );
  return front;
}
