import type { VNode } from 'preact';
import type { Session } from '../../server/console/api.js';
import { compactText } from '../format.js';
import { IconButton } from '../parts/icon.js';
import { signOut } from '../server/token.js';
import { oldestStale } from '../server/watch.js';
import { useStore } from '../store.js';
import { type Page, pages } from './pages.js';
import { linkTo } from './route.js';
import { switchTheme, theme } from './theme.js';

interface HeaderProps {
  readonly session: Session;
  readonly current: Page;
  readonly isConnected: boolean;
}

export function Header({ session, current, isConnected }: HeaderProps): VNode {
  const isDark = useStore(theme) === 'dark';
  const isStale = useStore(oldestStale) !== undefined;
  const [tone, status] = !isConnected ? ['bad', 'Disconnected'] : isStale ? ['warn', 'Delayed'] : ['good', 'Live'];
  return (
    <header class="top">
      <div class="brand">
        <img src="assets/icon.svg" alt="" />
        <strong>Edgehouse</strong>
        <span class="clipped">{session.project}</span>
      </div>
      <nav aria-label="Pages">
        {pages.map((page, index) => (
          <a
            key={page.path}
            href={linkTo(page.path)}
            aria-current={page === current ? 'page' : undefined}
            aria-keyshortcuts={String(index + 1)}
          >
            {page.title}
            {page.path === 'alarms' && session.unacknowledged > 0 && (
              <span class="pill bad" title="Unacknowledged">
                {compactText(session.unacknowledged)}
              </span>
            )}
          </a>
        ))}
      </nav>
      <div class="row">
        <span class={`status ${tone}`}>{status}</span>
        <IconButton
          icon={isDark ? 'sun' : 'moon'}
          label={isDark ? 'Light theme' : 'Dark theme'}
          onClick={switchTheme}
        />
        {session.user && <IconButton icon="leave" label={`Sign out ${session.user}`} onClick={signOut} />}
      </div>
    </header>
  );
}
