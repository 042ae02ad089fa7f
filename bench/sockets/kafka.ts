import { spawn } from 'node:child_process';
import { once } from 'node:events';

export interface MockCluster {
  /** HOST:PORT, with commas between. */
  readonly brokers: string;
  stop(): Promise<void>;
}

/**
 * librdkafka's mock cluster on loopback, inside a kcat that waits for input. It creates topics on demand, with four
 * partitions, and keeps the last 5 MB of each.
 */
export async function mockCluster(brokers = 1): Promise<MockCluster> {
  const settings = ['-P', '-b', 'unused', '-t', 'unused', '-X', `test.mock.num.brokers=${brokers}`];
  const child = spawn('kcat', settings, { stdio: ['pipe', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  let output = '';
  return new Promise((resolve, reject) => {
    const stop = async (): Promise<void> => {
      child.kill('SIGKILL');
      await closed;
    };
    child.stderr.on('data', (chunk) => {
      output = `${output}${chunk}`.slice(-4096);
      const [, addresses] = /replaced with (\S+)\s/.exec(output) ?? [];
      if (addresses) resolve({ brokers: addresses, stop });
    });
    const fail = (): void =>
      reject(new Error(`kcat did not start. Install it with: sudo apt-get install kcat\n${output}`));
    closed.then(fail, fail);
  });
}
