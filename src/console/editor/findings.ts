import type { Findings } from '../../server/console/api.js';
import { request } from '../server/http.js';

const TIMEOUT_MILLISECONDS = 5000;

/** There are none while the server is away, which the page says already. */
export function findingsIn(text: string): Promise<Findings> {
  const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  return request<Findings>('api/check', { body: { text }, signal }).catch(() => ({}));
}
