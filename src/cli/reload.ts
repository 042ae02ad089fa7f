import { RELOAD_PATH } from '../gateway/control.js';
import { Client, type ServerOptions } from './client.js';
import { plainLog } from './terminal.js';

export async function reloadCommand(options: ServerOptions): Promise<void> {
  const client = new Client(options, options.control && "Start one with 'edgehouse serve --control'.");
  const { warnings } = await client.json<{ warnings?: string[] }>(RELOAD_PATH, {});
  if (!Array.isArray(warnings)) throw client.strangeReply();
  for (const warning of warnings) plainLog('warn', warning);
  process.stdout.write('Reloaded the project.\n');
}
