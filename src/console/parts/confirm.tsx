import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useTask } from '../server/task.js';
import { Modal } from './modal.js';
import { Problem } from './states.js';

interface ConfirmProps {
  /** On the button that opens it. */
  readonly label: string;
  readonly title: string;
  /** On the button that does it. */
  readonly verb: string;
  readonly isDangerous?: boolean;
  /** What will happen, and any fields. */
  readonly children: ComponentChildren;
  act(fields: FormData): Promise<unknown>;
}

/** A button that asks before it changes something on the server. */
export function Confirm(props: ConfirmProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {isOpen && <Question {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Question({ title, verb, isDangerous, children, act, onClose }: ConfirmProps & { onClose(): void }): VNode {
  const task = useTask();
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    void task.run(() => act(fields).then(onClose));
  };
  return (
    <Modal title={title} onClose={onClose}>
      <form class="content" onSubmit={submit}>
        <div class="prose">{children}</div>
        {task.error && <Problem error={task.error} />}
        <footer class="bar buttons">
          <button type="submit" class={isDangerous ? 'danger' : 'primary'} disabled={task.isBusy}>
            {verb}
          </button>
        </footer>
      </form>
    </Modal>
  );
}
