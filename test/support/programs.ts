import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, join } from 'node:path';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export function findProgram(name: string, debianPackage = name) {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/usr/local/sbin'];
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`This test needs ${name}. Install it with: sudo apt-get install ${debianPackage}`);
  return path;
}

/** Writes NAME.crt and NAME.key into a folder: a certificate for loopback that is its own authority. */
export function makeCertificate(directory: string, name: string, moreAddresses: readonly string[] = []) {
  const [cert, key] = [join(directory, `${name}.crt`), join(directory, `${name}.key`)];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'.split(' ');
  const addresses = ['127.0.0.1', ...moreAddresses].map((address) => `IP:${address}`);
  const names = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=${addresses},DNS:localhost`];
  execFileSync(findProgram('openssl'), [...request, ...names, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key };
}

export interface MosquittoOptions {
  /** More lines of mosquitto.conf, which follow its listener. */
  readonly settings?: readonly string[];
  /** Passwords by user name. With them, nobody else is let in. */
  readonly users?: Readonly<Record<string, string>>;
}

/** Mosquitto on a free loopback port, with the settings that docs/mqtt.md asks for. */
export async function startMosquitto({ settings = [], users }: MosquittoOptions = {}) {
  const program = findProgram('mosquitto');
  const directory = mkdtempSync(join(tmpdir(), 'edgehouse-mosquitto-'));
  const [configuration, passwords] = [join(directory, 'mosquitto.conf'), join(directory, 'passwords')];
  const port = await freePort();
  if (users) {
    const lines = Object.entries(users).map(([name, password]) => `${name}:${password}\n`);
    writeFileSync(passwords, lines.join(''), { mode: 0o600 });
    execFileSync(findProgram('mosquitto_passwd', 'mosquitto'), ['-U', passwords]);
  }
  const lines = [
    `user ${userInfo().username}`,
    'max_inflight_messages 0',
    'max_queued_messages 0',
    'set_tcp_nodelay true',
    'persistence true',
    `persistence_location ${directory}/`,
    users ? `password_file ${passwords}` : 'allow_anonymous true',
    `listener ${port} 127.0.0.1`,
    ...settings,
  ];
  writeFileSync(configuration, `${lines.join('\n')}\n`);
  let stop = await run(program, configuration);
  return {
    port,
    url: `mqtt://127.0.0.1:${port}`,
    /** Sessions and retained messages are saved, and `resume` has them again. */
    suspend: () => stop(),
    async resume() {
      stop = await run(program, configuration);
    },
    async stop() {
      await stop();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

async function run(program: string, configuration: string) {
  const child = spawn(program, ['-c', configuration], { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  let output = '';
  await new Promise<void>((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      output = `${output}${chunk}`.slice(-4096);
      if (/mosquitto version \S+ running/.test(output)) resolve();
    });
    closed.then(() => reject(new Error(`mosquitto did not start:\n${output}`)), reject);
  });
  return async () => {
    // Mosquitto misses a signal that comes just as it has started.
    const again = setInterval(() => child.kill(), 200);
    child.kill();
    await closed;
    clearInterval(again);
  };
}
