import type { Engine } from '../../src/runtime/engine.js';
import { createNetwork, type Network, type NetworkSettings } from '../../src/server/server.js';

export async function startNetwork(engine: Engine, settings: NetworkSettings): Promise<Network> {
  const network = createNetwork(engine);
  await network.reconfigure(settings);
  return network;
}
