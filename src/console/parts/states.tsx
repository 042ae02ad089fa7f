import type { ComponentChildren, VNode } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { isAway } from '../server/http.js';
import type { Watched } from '../server/watch.js';

export function Loading(): VNode {
  return (
    <div class="state" role="status" aria-label="Loading">
      <span class="spinner" />
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="state">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Problem({ error }: { error: { readonly message: string } }): VNode {
  return (
    <p class={error.message.includes('\n') ? 'problem code' : 'problem'} role="alert">
      {error.message}
    </p>
  );
}

/** A fault in drawing the children is shown in their place, and leaves the rest of the page working. */
export function Contained({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error, retry] = useErrorBoundary((thrown) => reportError(thrown));
  if (!error) return children;
  return (
    <Empty title="The console could not show this">
      <p>{String(error)}</p>
      <button type="button" onClick={retry}>
        Try again
      </button>
    </Empty>
  );
}

interface LoadedProps<T> {
  readonly from: Watched<T>;
  readonly children: (value: T) => ComponentChildren;
}

/** A lost connection leaves the last value in view, under the page's banner. Any other error takes its place. */
export function Loaded<T>({ from: { value, error }, children }: LoadedProps<T>): ComponentChildren {
  if (value !== undefined && (!error || isAway(error))) return children(value);
  return error ? <Problem error={error} /> : <Loading />;
}
