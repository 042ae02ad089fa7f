import { openControlSocket } from '../gateway/control.js';
import { Gateway } from '../gateway/gateway.js';
import { folder } from '../project/files.js';
import { nodeDisk } from '../storage/disk.js';
import { DataFolder } from '../storage/folder.js';
import { type LeanStart, paceCollections } from './lean-start.js';
import { defaultDataFolder } from './project-folder.js';
import { untilStopped } from './signals.js';
import { jsonLog, plainLog, printAlerts } from './terminal.js';

export interface ServeOptions {
  readonly http?: string;
  readonly mqtt?: string;
  readonly data?: string;
  readonly memory?: boolean;
  readonly control?: string;
}

/** How long the last lines may take to be read. A reader that has stopped would otherwise keep the process alive. */
const LAST_OUTPUT_MILLISECONDS = 2000;
/** More state and log than this are worth recovering at full speed. */
const LEAN_RECOVERY_BYTES = 256 * 1024;

export async function serveCommand(directory: string, options: ServeOptions, leanStart: LeanStart): Promise<void> {
  const { http, mqtt, data, memory, control } = options;
  const log = process.stderr.isTTY ? plainLog : jsonLog;
  const stopping = new AbortController();
  const stopped = untilStopped().then(() => stopping.abort());
  const dataDir = memory ? undefined : (data ?? defaultDataFolder(directory));
  const hasLongRecovery = dataDir !== undefined && (await recoveryBytesOf(dataDir)) > LEAN_RECOVERY_BYTES;
  const starting = Gateway.start(folder(directory), {
    http,
    mqtt,
    log,
    signal: stopping.signal,
    dataDir,
    onOpen(engine, memoryBytes) {
      paceCollections(memoryBytes);
      printAlerts(engine, process.stdout.isTTY);
    },
  });
  // The project has been read by now. Recovery comes next, and takes one turn, which no timer can interrupt.
  if (hasLongRecovery) leanStart.end();
  else leanStart.endIfLong();
  // The gateway logs how a reload went.
  process.on('SIGHUP', () => starting.then((started) => started.reload()).catch(() => {}));
  const gateway = await starting.catch((error) => {
    if (!stopping.signal.aborted) throw error;
  });
  if (gateway) {
    const closeControl = await openControl(gateway, control);
    const { httpUrl: http, mqttUrl: mqtt } = gateway.network;
    log('info', `Edgehouse is ready on ${http}${mqtt ? ` and ${mqtt}` : ''}`, { http, mqtt });
    leanStart.finish();
    await stopped;
    closeControl?.();
    await gateway.close().finally(() => setTimeout(() => process.exit(), LAST_OUTPUT_MILLISECONDS).unref());
  }
  log('info', 'Stopped.');
}

/** A folder that cannot be read counts as empty here. Recovery says what is wrong with it. */
async function recoveryBytesOf(dataDir: string): Promise<number> {
  const { path, segments, blocks } = new DataFolder(nodeDisk, dataDir);
  const listings = await Promise.all([nodeDisk.list(path), segments.sizes(), blocks.sizes()]).catch(() => []);
  return listings.flatMap((sizes) => [...sizes.values()]).reduce((sum, bytes) => sum + bytes, 0);
}

async function openControl(gateway: Gateway, path: string | undefined): Promise<(() => void) | undefined> {
  if (path === undefined) return undefined;
  try {
    return await openControlSocket(path, () => gateway.reload(), gateway.engine.log);
  } catch (error) {
    await gateway.close();
    throw error;
  }
}
