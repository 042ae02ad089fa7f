import type { Engine } from '../../src/runtime/engine.js';
import type { NetworkSettings } from '../../src/server/plan.js';
import { Network } from '../../src/server/server.js';

export async function startNetwork(engine: Engine, settings: NetworkSettings): Promise<Network> {
  const network = new Network(engine);
  await network.reconfigure(settings);
  return network;
}
