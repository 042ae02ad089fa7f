import { onTestFinished } from 'vitest';
import { openRig } from '../storage/support.js';
import { LOOPBACK, READINGS, readingsSource } from '../support/network.js';
import { startNetwork } from '../support/start-network.js';

export const V5 = { protocolVersion: 5 };

export const lasting = (clientId: string, more = {}) => ({ clientId, clean: false, ...more });

export const message = (topic: string, payload: unknown, qos = 1, more = {}) => ({
  cmd: 'publish',
  topic,
  payload: Buffer.isBuffer(payload) ? payload : String(payload),
  qos,
  messageId: 1,
  ...more,
});

/** A broker on a virtual clock and a simulated disk. */
export async function brokerOnDisk(more = {}, earlier?) {
  const rig = earlier ?? (await openRig());
  if (!earlier) await rig.execute(READINGS);
  const settings = { listen: LOOPBACK, sources: [readingsSource()], ...more };
  const network = await startNetwork(rig.engine, settings);
  onTestFinished(async () => {
    await network.close();
    await rig.engine.close();
  });
  return {
    ...rig,
    network,
    settings,
    url: network.mqttUrl ?? '',
    dropped: (reason: string) => rig.engine.metrics.counter('edgehouse_mqtt_dropped_total', '').for({ reason }).value,
    /** Starts again on what a power cut would leave now. */
    afterPowerCut: async (options = {}) => brokerOnDisk(more, await rig.afterPowerCut(options)),
  };
}
