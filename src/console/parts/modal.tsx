import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { IconButton } from './icon.js';

interface ModalProps {
  readonly title: string;
  readonly isWide?: boolean;
  /** It holds something that was typed, and so asks before it closes. */
  readonly isFilled?: boolean;
  readonly children: ComponentChildren;
  onClose(): void;
}

export function Modal({ title, isWide, isFilled, children, onClose }: ModalProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isAsking, setAsking] = useState(false);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    // The browser gives the focus back only if the dialog is closed before it is removed.
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  const close = (): void => dialog.current?.close();
  // A browser lets a page refuse `cancel` only once in a row, so the key itself is taken.
  const guard = (event: KeyboardEvent): void => {
    if (event.key !== 'Escape' || !isFilled || (event.target as Element).closest('dialog') !== dialog.current) return;
    event.preventDefault();
    setAsking(true);
  };
  return (
    <dialog ref={dialog} class={isWide ? 'card wide' : 'card'} aria-label={title} onClose={onClose} onKeyDown={guard}>
      <header class="bar">
        <h2>{title}</h2>
        <IconButton icon="close" label="Close" onClick={() => (isFilled ? setAsking(true) : close())} />
      </header>
      {children}
      {isAsking && (
        <Modal title="Discard what you typed?" onClose={() => setAsking(false)}>
          <div class="bar buttons">
            <button type="button" autofocus onClick={() => setAsking(false)}>
              Keep editing
            </button>
            <button type="button" class="danger" onClick={onClose}>
              Discard
            </button>
          </div>
        </Modal>
      )}
    </dialog>
  );
}
