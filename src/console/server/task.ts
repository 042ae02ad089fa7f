import { useState } from 'preact/hooks';
import { refreshAll } from './watch.js';

export interface Task {
  readonly isBusy: boolean;
  readonly error?: Error;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Something that a button asks of the server. The page is refreshed after it. An error goes once `input` changes. */
export function useTask(input?: string): Task {
  const [state, setState] = useState<Omit<Task, 'run'> & { input?: string }>({ isBusy: false });
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
      refreshAll();
    } catch (error) {
      setState({ isBusy: false, error: error as Error, input });
    }
  };
  return { isBusy: state.isBusy, error: state.input === input ? state.error : undefined, run };
}
