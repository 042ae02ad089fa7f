// The editor's tabs. Each is kept under a key of its own in the browser's storage, so it outlasts the window, and two
// windows never write over each other's tabs.
import type { EditorMemory } from '../../editor/editor.js';
import { QUERY_KEY_START, token } from '../../server/token.js';
import { Store } from '../../store.js';
import { Runner } from './runner.js';

const MAX_OPEN = 100;
const MAX_CLOSED = 20;
const SHOWN_KEY = 'edgehouse.shownQuery';

interface Saved {
  readonly text: string;
  readonly title?: string;
  readonly closedAt?: number;
}

export class Tab {
  readonly runner = new Runner();
  readonly memory: EditorMemory = {};
  /** Whether this window wrote its present text. */
  isOwn = false;

  constructor(
    /** They sort by age. */
    public id: string,
    public saved: Saved,
  ) {}

  /** Its first line that is neither blank nor a `let`, unless it came with a title. */
  get title(): string {
    const [, line] = /^(?!\s*let\s)[\s/]*([^\s/].{0,59})/m.exec(this.saved.text) ?? [];
    return this.saved.title ?? line ?? 'New query';
  }
}

function newId(): string {
  return `${Date.now()}${Math.random().toFixed(6).slice(1)}`;
}

export class Tabs {
  /** Changes whenever anything here does. */
  readonly version = new Store(0);
  shown: Tab;
  problem: Error | undefined;
  private all: Tab[];

  constructor(readonly keyStart: string) {
    this.all = Object.keys(localStorage)
      .filter((key) => key.startsWith(keyStart))
      .sort()
      .map((key) => new Tab(key.slice(keyStart.length), JSON.parse(localStorage[key])));
    this.shown =
      this.open.find(({ id }) => id === sessionStorage.getItem(SHOWN_KEY)) ?? this.open.at(-1) ?? this.blank();
  }

  get open(): Tab[] {
    return this.all.filter(({ saved }) => !saved.closedAt);
  }

  /** The latest first. */
  get closed(): Tab[] {
    return this.all
      .filter(({ saved }) => saved.closedAt)
      .sort((left, right) => Number(right.saved.closedAt) - Number(left.saved.closedAt));
  }

  show(tab: Tab): void {
    this.shown = tab;
    sessionStorage.setItem(SHOWN_KEY, tab.id);
    this.changed();
  }

  edit(tab: Tab, text: string): void {
    if (text === tab.saved.text) return;
    tab.isOwn = true;
    this.save(tab, { ...tab.saved, text });
    this.show(this.shown);
  }

  /** Shows a text in the tab that has it already, or else in an empty one. Gives nothing if there is no room. */
  add(given: string, title?: string): Tab | undefined {
    // The editor would read any other line break as an edit.
    const text = given.replace(/\r\n?/g, '\n');
    const isFree = text !== '' && this.shown.saved.text === '';
    const same = text === '' ? undefined : this.open.find(({ saved }) => saved.text === text);
    if (!same && !isFree && this.open.length >= MAX_OPEN) {
      this.problem = new Error(`${MAX_OPEN} tabs are open, which is the limit. Close one first.`);
      return void this.changed();
    }
    const tab = same ?? (isFree ? this.shown : this.blank());
    if (!same) this.save(tab, { text, title });
    this.show(tab);
    return tab;
  }

  close(tab: Tab): void {
    const place = this.open.indexOf(tab);
    tab.runner.clear();
    if (tab.saved.text.trim() === '') this.remove(tab);
    else this.save(tab, { ...tab.saved, closedAt: Date.now() });
    for (const old of this.closed.slice(MAX_CLOSED)) this.remove(old);
    this.showOpen(place);
  }

  reopen(tab: Tab): void {
    this.save(tab, { ...tab.saved, closedAt: undefined });
    this.show(tab);
  }

  /** Takes in what another window did. If it replaces the text that is being written here, that goes on in a new tab. */
  follow({ key, newValue }: StorageEvent): void {
    if (!key?.startsWith(this.keyStart)) return;
    const id = key.slice(this.keyStart.length);
    const saved: Saved | null = JSON.parse(newValue ?? 'null');
    const tab = this.all.find((each) => each.id === id);
    if (!saved) this.all = this.all.filter((each) => each !== tab);
    else if (!tab) this.all.push(new Tab(id, saved));
    else if (tab.isOwn && tab.saved.text !== saved.text) {
      tab.id = newId();
      this.save(tab, tab.saved);
      this.all.push(new Tab(id, saved));
    } else tab.saved = saved;
    this.showOpen(0);
  }

  /** Stops what is running. */
  end(): void {
    for (const { runner } of this.all) runner.clear();
  }

  private showOpen(place: number): void {
    const { open, shown } = this;
    this.show(open.includes(shown) ? shown : (open[place] ?? open.at(-1) ?? this.blank()));
  }

  private blank(): Tab {
    const tab = new Tab(newId(), { text: '' });
    this.all.push(tab);
    return tab;
  }

  private save(tab: Tab, saved: Saved): void {
    tab.saved = saved;
    try {
      localStorage.setItem(this.keyStart + tab.id, JSON.stringify(saved));
      this.problem = undefined;
    } catch {
      this.problem = new Error("The browser's storage is full, so this text will be gone when the window closes.");
    }
  }

  private remove(tab: Tab): void {
    this.all = this.all.filter((each) => each !== tab);
    this.problem = undefined;
    localStorage.removeItem(this.keyStart + tab.id);
  }

  private changed(): void {
    this.version.set(this.version.value + 1);
  }
}

let current: Tabs | undefined;
addEventListener('storage', (event) => current?.follow(event));
token.follow(() => {
  current?.end();
  current = undefined;
});

/** They stay, with their results, while other pages are shown. */
export function tabsOf(user: string): Tabs {
  const keyStart = `${QUERY_KEY_START}${JSON.stringify(user)}.`;
  if (current?.keyStart !== keyStart) current = new Tabs(keyStart);
  return current;
}
