import { render } from 'preact';
import { openDraft } from './pages/set-alert/draft.js';
import { token } from './server/token.js';
import { App } from './shell/app.js';

// A form that is open in a tab as it signs out is not for whoever signs in next.
token.follow(() => openDraft.set(undefined));

render(<App />, document.body);
