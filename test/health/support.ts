import { onTestFinished } from 'vitest';
import { Gateway, type GatewayOptions } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { folderWith, writeFiles } from '../support/cli.js';
import { LOOPBACK } from '../support/network.js';

export const EVENTS = '.create table Events (Id: long, Text: string)\n';

export function projectFiles(script: string, config: object = {}) {
  const sources = [{ name: 'events', mqtt: { topic: 'events' }, table: 'Events' }];
  return { 'schema.kql': script, 'edgehouse.yaml': JSON.stringify({ listen: LOOPBACK, sources, ...config }) };
}

export async function healthAt(url: string) {
  return (await fetch(`${url}/healthz`)).json();
}

/** A whole gateway in memory, seen as its operator sees it. */
export async function serving(script: string, config: object = {}, options: GatewayOptions = {}) {
  const directory = folderWith(projectFiles(script, config));
  const logged: string[] = [];
  const gateway = await Gateway.start(folder(directory), { ...options, log: (_, message) => logged.push(message) });
  onTestFinished(() => gateway.close());
  const { engine, network } = gateway;
  return {
    gateway,
    directory,
    logged,
    get: async (path: string) => (await fetch(network.httpUrl + path)).text(),
    run: (text: string) => engine.execute({ text }),
    /** The cause of each problem, by its subject. */
    async problems() {
      const { problems } = await healthAt(network.httpUrl);
      return Object.fromEntries(problems.map(({ subject, problem }) => [subject, problem]));
    },
    async send(...messages: unknown[]) {
      for (const message of messages)
        await network.publish({
          topic: 'events',
          payload: typeof message === 'string' ? message : JSON.stringify(message),
        });
    },
    reload(next: string, settings = config) {
      writeFiles(directory, projectFiles(next, settings));
      return gateway.reload();
    },
  };
}
