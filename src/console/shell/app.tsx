import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Session } from '../../server/console/api.js';
import { SetAlertDialog } from '../pages/set-alert/dialog.js';
import { Contained, Loading, Problem } from '../parts/states.js';
import { RequestError } from '../server/http.js';
import { token } from '../server/token.js';
import { usePoll } from '../server/watch.js';
import { useStore } from '../store.js';
import { Header } from './header.js';
import { pages } from './pages.js';
import { linkTo, useRoute } from './route.js';
import { IsAdmin } from './session.js';
import { SignIn } from './sign-in.js';

export function App(): VNode {
  return <Gate key={useStore(token)} />;
}

function Gate(): VNode {
  const { value: session, error } = usePoll<Session>('api/session', 3000);
  if (error instanceof RequestError && error.isDenied) return <SignIn />;
  if (session) return <Console session={session} isConnected={!error} />;
  return <main class="centred">{error ? <Problem error={error} /> : <Loading />}</main>;
}

function openByDigit(event: KeyboardEvent): void {
  const [target] = event.composedPath() as HTMLElement[];
  const isTyping = target.isContentEditable || target.closest?.('input, textarea, select, dialog');
  const page = pages[Number(event.key) - 1];
  if (page && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) location.hash = linkTo(page.path);
}

function Console({ session, isConnected }: { session: Session; isConnected: boolean }): VNode {
  const route = useRoute();
  const page = pages.find(({ path }) => path === route.page) ?? pages[session.hasDashboard ? 0 : 1];
  useEffect(() => {
    document.title = `${page.title} · ${session.project} · Edgehouse`;
  }, [page, session.project]);
  useEffect(() => {
    addEventListener('keydown', openByDigit);
    return () => removeEventListener('keydown', openByDigit);
  }, []);
  return (
    <IsAdmin.Provider value={session.isAdmin}>
      <Header session={session} current={page} isConnected={isConnected} />
      <div class="banners" role="status">
        {isConnected ? (
          session.problems.map((problem) => (
            <p key={problem} class="banner warn">
              {problem}
            </p>
          ))
        ) : (
          <p class="banner bad">Edgehouse is not answering. This is the last that it showed. Trying again…</p>
        )}
      </div>
      <main class={isConnected ? '' : 'stale'}>
        <h1 class="unseen">{page.title}</h1>
        <Contained key={page.path}>
          <page.Content />
        </Contained>
      </main>
      <SetAlertDialog />
    </IsAdmin.Provider>
  );
}
