import { openControlSocket } from '../gateway/control.js';
import { Gateway } from '../gateway/gateway.js';
import { folder } from '../project/files.js';
import { paceCollections } from './lean-start.js';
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

export async function serveCommand(directory: string, options: ServeOptions): Promise<void> {
  const { http, mqtt, data, memory, control } = options;
  const log = process.stderr.isTTY ? plainLog : jsonLog;
  const stopping = new AbortController();
  const stopped = untilStopped().then(() => stopping.abort());
  const starting = Gateway.start(folder(directory), {
    http,
    mqtt,
    log,
    signal: stopping.signal,
    dataDir: memory ? undefined : (data ?? defaultDataFolder(directory)),
    onOpen(engine, memoryBytes) {
      paceCollections(memoryBytes);
      printAlerts(engine, process.stdout.isTTY);
    },
  });
  // The gateway logs how a reload went.
  process.on('SIGHUP', () => starting.then((started) => started.reload()).catch(() => {}));
  const gateway = await starting.catch((error) => {
    if (!stopping.signal.aborted) throw error;
  });
  if (gateway) {
    const closeControl = await openControl(gateway, control);
    const { httpUrl: http, mqttUrl: mqtt } = gateway.network;
    log('info', `Edgehouse is ready on ${http}${mqtt ? ` and ${mqtt}` : ''}`, { http, mqtt });
    await stopped;
    closeControl?.();
    await gateway.close().finally(() => setTimeout(() => process.exit(), LAST_OUTPUT_MILLISECONDS).unref());
  }
  log('info', 'Stopped.');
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
