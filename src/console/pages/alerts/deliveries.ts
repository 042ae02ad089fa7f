import { useMemo } from 'preact/hooks';
import type { DeliveryState, DeliveryStatus } from '../../../actions/delivery.js';
import { usePoll } from '../../server/watch.js';

/** As `/api/actions` sends it. */
export interface ActionStatus {
  readonly name: string;
  readonly kind?: string;
  readonly state: string;
  readonly problem?: string;
  readonly pending: number;
  readonly failed: number;
  readonly delivered: number;
  readonly dropped: number;
}

export const DELIVERY_TONES: Record<DeliveryState, string> = {
  delivered: 'good',
  pending: 'warn',
  failed: 'bad',
  dropped: 'bad',
};

/** By the id of the alert. */
export function useDeliveries(limit: number): ReadonlyMap<string, DeliveryStatus[]> {
  const { value } = usePoll<{ deliveries: DeliveryStatus[] }>(`api/deliveries?limit=${limit}`, 2000);
  return useMemo(() => Map.groupBy(value?.deliveries ?? [], ({ alert }) => alert), [value]);
}
