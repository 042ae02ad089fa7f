import type { Entity } from '../../server/console/api.js';
import { usePoll } from './watch.js';

export function useEntities(): readonly Entity[] | undefined {
  return usePoll<{ entities: Entity[] }>('api/schema', 15_000).value?.entities;
}
