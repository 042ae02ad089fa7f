import type { VNode } from 'preact';
import type { Task } from '../server/task.js';

interface TaskButtonProps {
  readonly task: Task;
  readonly children: string;
  readonly title?: string;
  work(): Promise<unknown>;
}

/** It is not `disabled` while the task runs, since that would take the keyboard's focus away. */
export function TaskButton({ task, children, title, work }: TaskButtonProps): VNode {
  // The second click of a pair could land on the next row's button, once the list has moved.
  const click = ({ detail: clicks }: MouseEvent): unknown => task.isBusy || clicks > 1 || task.run(work);
  return (
    <button type="button" title={title} aria-busy={task.isBusy} onClick={click}>
      {children}
    </button>
  );
}
