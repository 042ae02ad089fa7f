import type { ActionStatus } from '../../../actions/delivery.js';
import { usePoll } from '../../server/watch.js';

export function useActions(): readonly ActionStatus[] | undefined {
  return usePoll<{ actions: ActionStatus[] }>('api/actions', 2000).value?.actions;
}

export function actionPath(name: string): string {
  return `api/actions/${encodeURIComponent(name)}`;
}
