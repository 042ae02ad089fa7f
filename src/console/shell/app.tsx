import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Session } from '../../server/console/api.js';
import { timeText } from '../format.js';
import { SetAlertDialog } from '../pages/set-alert/dialog.js';
import { Age } from '../parts/age.js';
import { ConfirmDialog } from '../parts/confirm.js';
import { Contained, Loading, Problem } from '../parts/states.js';
import { RequestError } from '../server/http.js';
import { token } from '../server/token.js';
import { oldestStale, usePoll } from '../server/watch.js';
import { useStore } from '../store.js';
import { Header } from './header.js';
import { pages } from './pages.js';
import { linkTo, useRoute } from './route.js';
import { IsAdmin, UserName } from './session.js';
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

function StaleNotice({ isConnected }: { isConnected: boolean }): VNode | null {
  const since = useStore(oldestStale);
  if (isConnected && since === undefined) return null;
  return (
    <p class={`banner pinned ${isConnected ? 'warn' : 'bad'}`} role="status">
      {isConnected ? 'Some of this page is not live.' : 'Edgehouse is not answering.'}{' '}
      {since !== undefined && (
        <>
          The oldest data here is <Age since={since} /> old, from {timeText(since)}.
        </>
      )}{' '}
      Trying again…
    </p>
  );
}

function Console({ session, isConnected }: { session: Session; isConnected: boolean }): VNode {
  const route = useRoute();
  const [home] = useState(session.hasDashboard ? 'dashboard' : session.alarms > 0 ? 'alarms' : 'pipeline');
  const [page] = [route.page, home].flatMap((wanted) => pages.filter(({ path }) => path === wanted));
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
      <StaleNotice isConnected={isConnected} />
      <div class="banners" role="status">
        {isConnected &&
          page.path !== 'pipeline' &&
          session.problems.map((problem) => (
            <p key={problem} class="banner warn">
              {problem} <a href={linkTo('pipeline')}>Open the pipeline</a>
            </p>
          ))}
      </div>
      <main class={isConnected ? '' : 'stale'}>
        <h1 class="unseen">{page.title}</h1>
        <Contained key={page.path}>
          <UserName.Provider value={session.user ?? ''}>
            <page.Content />
          </UserName.Provider>
        </Contained>
      </main>
      <SetAlertDialog />
      <ConfirmDialog />
    </IsAdmin.Provider>
  );
}
