import { onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { loadProject } from '../../src/project/load.js';
import { Replay } from '../../src/project/replay/replay.js';
import { inputOf } from '../files/support.js';
import { filesOf, objectsOf } from '../forward/support.js';
import { LOOPBACK } from '../support/network.js';

/** A gateway in memory, on free loopback ports, until the test ends. */
export async function serve(script: string, sources: object[] = []) {
  const logged: string[] = [];
  const gateway = await Gateway.start(filesOf({ sources }, script), {
    ...LOOPBACK,
    log: (_, message) => logged.push(message),
  });
  onTestFinished(() => gateway.close());
  const { engine, network } = gateway;
  return {
    engine,
    network,
    logged,
    rows: (text: string) => objectsOf(engine, text),
    publish: (payload: string | Uint8Array, topic = 't') => network.publish({ topic, payload }),
    post: (path: string, body: string | Uint8Array) => fetch(network.httpUrl + path, { method: 'POST', body }),
    metrics: async () => (await fetch(`${network.httpUrl}/metrics`)).text(),
  };
}

export function source(settings = {}) {
  return { name: 'devices', table: 'T', mqtt: { topic: 't' }, ...settings };
}

/** Replays a file into T, and gives a function that queries the result. */
export async function replayed(script: string, sources: object[], format, content: string | Uint8Array, options = {}) {
  const project = loadProject(filesOf({ sources }, script), { isOffline: true });
  const replay = await Replay.open(project, [{ table: 'T', input: inputOf(format, content, 1000) }], options);
  onTestFinished(() => replay.engine.close());
  for await (const _ of replay.steps());
  return (text: string) => objectsOf(replay.engine, text);
}
