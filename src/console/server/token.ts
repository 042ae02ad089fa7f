import { Store } from '../store.js';

const KEY = 'edgehouse.token';
/**
 * Changes at each sign-out. A tab compares the browser's value with its own copy, so that one which was asleep, or on
 * another site, signs out as well when it is back.
 */
const SIGN_OUT_KEY = 'edgehouse.signedOut';
/** Of the keys in local storage that hold the text of queries. */
export const QUERY_KEY_START = 'edgehouse.query.';

/** Empties this tab's storage, with its token. */
function clearTab(): void {
  sessionStorage.clear();
  sessionStorage.setItem(SIGN_OUT_KEY, localStorage.getItem(SIGN_OUT_KEY) ?? '');
}

function hasMissedSignOut(): boolean {
  return (localStorage.getItem(SIGN_OUT_KEY) ?? '') !== (sessionStorage.getItem(SIGN_OUT_KEY) ?? '');
}

if (hasMissedSignOut()) clearTab();

export const token = new Store(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? '');

function followSignOut(): void {
  if (!hasMissedSignOut()) return;
  clearTab();
  token.set('');
}

for (const event of ['storage', 'pageshow', 'visibilitychange']) addEventListener(event, followSignOut);

/** The token is forgotten with the tab, unless it is to be kept. What an earlier token left in the tab goes. */
export function signIn(value: string, isKept: boolean): void {
  clearTab();
  localStorage.removeItem(KEY);
  (isKept ? localStorage : sessionStorage).setItem(KEY, value);
  token.set('');
  token.set(value);
}

/** Signs out every tab of this browser, and removes its queries. */
export function signOut(): void {
  localStorage.removeItem(KEY);
  localStorage.setItem(SIGN_OUT_KEY, String(Math.random()));
  for (const key of Object.keys(localStorage)) if (key.startsWith(QUERY_KEY_START)) localStorage.removeItem(key);
  followSignOut();
}
