import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Problem } from '../parts/states.js';
import { type RequestError, request } from '../server/http.js';
import { useTask } from '../server/task.js';
import { signIn } from '../server/token.js';

const UNKNOWN = 'Edgehouse does not know this token.';

async function tryToken(bearer: string, isKept: boolean): Promise<void> {
  if (!/^[!-~]+$/.test(bearer)) throw new Error(UNKNOWN);
  await request('api/session', { bearer }).catch((error: RequestError) => {
    throw error.status === 401 ? new Error(UNKNOWN) : error;
  });
  signIn(bearer, isKept);
}

export function SignIn(): VNode {
  const [text, setText] = useState('');
  const [isKept, setIsKept] = useState(false);
  const task = useTask();
  const submit = (event: Event): void => {
    event.preventDefault();
    void task.run(() => tryToken(text.trim(), isKept));
  };
  return (
    <main class="centred">
      <form class="card sign-in" onSubmit={submit}>
        <img src="assets/icon.svg" alt="" />
        <h1>Sign in to Edgehouse</h1>
        <p class="muted">Use a token from this gateway's edgehouse.yaml with the role read or admin.</p>
        <label class="field">
          Token
          <input
            type="password"
            autofocus
            required
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </label>
        <label class="check">
          <input type="checkbox" checked={isKept} onChange={() => setIsKept(!isKept)} />
          Stay signed in on this device
        </label>
        {task.error && <Problem error={task.error} />}
        <button type="submit" class="primary" disabled={task.isBusy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
