import { startMosquitto } from '../../test/support/programs.js';
import { atExit } from './program.js';

export interface Mosquitto {
  readonly url: string;
  stop(): Promise<void>;
}

/** `isNoDelay` sends each message in a TCP segment of its own. That is not Mosquitto's default, and slows it. */
export async function mosquitto({ isNoDelay = true } = {}): Promise<Mosquitto> {
  const broker = await startMosquitto({ settings: [`set_tcp_nodelay ${isNoDelay}`] });
  atExit(() => broker.stop());
  return broker;
}
