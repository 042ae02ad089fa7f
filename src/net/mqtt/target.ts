import type { Destination } from '../../forward/destination.js';
import type { MqttTarget } from '../../forward/settings.js';
import type { Network } from '../../server/server.js';

/** A message for each row. Those of one send are under way together, and keep their order. */
export function mqttDestination(target: MqttTarget, network: Pick<Network, 'publish'>): Destination {
  return {
    maxRows: 100,
    async send(rows) {
      await Promise.all(rows.map((payload) => network.publish({ ...target, payload, qos: 1 })));
    },
  };
}
