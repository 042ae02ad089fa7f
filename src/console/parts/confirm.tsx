import type { ComponentChildren, VNode } from 'preact';
import { useTask } from '../server/task.js';
import { token } from '../server/token.js';
import { Store, useStore } from '../store.js';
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

/** It is kept apart from its button, whose row can move or go meanwhile, as that of an alarm that flaps does. */
const asked = new Store<ConfirmProps | undefined>(undefined);
token.follow(() => asked.set(undefined));

/** A button that asks before it changes something on the server. The question stays as it was at the click. */
export function Confirm(props: ConfirmProps): VNode {
  return (
    <button type="button" onClick={() => asked.set(props)}>
      {props.label}
    </button>
  );
}

/** The page has one, for all its buttons. */
export function ConfirmDialog(): VNode | null {
  const question = useStore(asked);
  return question ? <Question key={question} question={question} /> : null;
}

function Question({ question }: { question: ConfirmProps }): VNode {
  const { title, verb, isDangerous, children, act } = question;
  // A slow answer must not close a later question.
  const onClose = (): void => void (asked.value === question && asked.set(undefined));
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
