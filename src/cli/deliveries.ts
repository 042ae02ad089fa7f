import type { DeliveryStatus } from '../actions/delivery.js';
import { Client, type ServerOptions } from './client.js';
import { counted } from './grid.js';
import { type ListOptions, printList, searchOf } from './rules.js';

interface Selection {
  readonly action?: string;
  readonly alert?: string;
}

export async function listDeliveries(
  options: ListOptions & Selection & { state?: string; limit?: string },
): Promise<void> {
  const { action, alert, state, limit } = options;
  const path = `/api/deliveries${searchOf({ action, alert, state, limit })}`;
  const { deliveries } = await new Client(options).json<{ deliveries: DeliveryStatus[] }>(path);
  printList(deliveries, ['alert', 'action', 'rule', 'object', 'state', 'attempts', 'time', 'error'], options);
}

export async function retryDeliveries({ url, ...selection }: ServerOptions & Selection): Promise<void> {
  const { retried } = await new Client({ url }).json<{ retried: number }>('/api/deliveries/retry', selection);
  process.stdout.write(`${counted(retried, 'delivery', 'deliveries')} will be tried again.\n`);
}

export async function discardDeliveries({ url, ...selection }: ServerOptions & Selection): Promise<void> {
  const { discarded } = await new Client({ url }).json<{ discarded: number }>('/api/deliveries/discard', selection);
  process.stdout.write(`Discarded ${counted(discarded, 'delivery', 'deliveries')}.\n`);
}
