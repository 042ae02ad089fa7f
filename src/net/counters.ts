import type { Metrics, Sample } from '../health/metrics.js';

interface Measured {
  readonly metrics: Metrics;
}

export function droppedClients({ metrics }: Measured, protocol: 'mqtt' | 'websocket'): Sample {
  const help = 'Subscribers that were disconnected for reading too slowly.';
  return metrics.counter('edgehouse_slow_clients_total', help).for({ protocol });
}

export type DropReason =
  | 'disconnected'
  | 'queue_full'
  | 'retained_full'
  | 'session_evicted'
  | 'session_expired'
  | 'token_revoked'
  | 'expired'
  | 'too_large';

export function droppedMessages({ metrics }: Measured, reason: DropReason): Sample {
  const help = 'MQTT messages that were not kept for a subscriber, or were still waiting when their sender left.';
  return metrics.counter('edgehouse_mqtt_dropped_total', help).for({ reason });
}
