import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Modal } from '../../parts/modal.js';
import { linkTo } from '../../shell/route.js';

/** The link is shown selected, as a page has no clipboard on a gateway's plain HTTP. */
export function LinkDialog({ text, onClose }: { text: string; onClose(): void }): VNode {
  const [isCopied, setIsCopied] = useState(false);
  const link = new URL(linkTo('query', { text }), location.href).href;
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(link);
    setIsCopied(true);
  };
  return (
    <Modal title="Link to this query" onClose={onClose}>
      <div class="prose">
        <div class="row">
          <input
            class="grow"
            aria-label="Link"
            readOnly
            autofocus
            value={link}
            onFocus={({ currentTarget }) => currentTarget.select()}
          />
          {isSecureContext && (
            <button type="button" class="primary" onClick={copy}>
              {isCopied ? 'Copied' : 'Copy'}
            </button>
          )}
        </div>
        <p class="muted">It holds the query's text and no token. It runs the query, but no command other than .show.</p>
      </div>
    </Modal>
  );
}
