import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { IconButton } from '../../parts/icon.js';
import type { Tabs } from './tabs.js';

const STEPS: Readonly<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1 };

/** Only the shown tab is a stop for the Tab key. The arrow keys reach the others. */
export function TabStrip({ tabs }: { tabs: Tabs }): VNode {
  const { open, shown, closed } = tabs;
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const button = list.current?.querySelector<HTMLElement>('[aria-selected=true]');
    if (list.current?.contains(document.activeElement)) button?.focus();
    button?.parentElement?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }, [shown]);
  const step = ({ key }: KeyboardEvent): void => {
    if (key in STEPS) tabs.show(open[(open.indexOf(shown) + STEPS[key] + open.length) % open.length]);
  };
  return (
    <header class="tabs">
      <div role="tablist" aria-label="Queries" ref={list} onKeyDown={step}>
        {open.map((tab) => (
          <div key={tab.id} role="presentation">
            <button
              type="button"
              role="tab"
              class="quiet"
              title={tab.title}
              aria-selected={tab === shown}
              tabIndex={tab === shown ? 0 : -1}
              onClick={() => tabs.show(tab)}
            >
              <span class="clipped">{tab.title}</span>
            </button>
            {tab === shown && <IconButton icon="close" label="Close the tab" onClick={() => tabs.close(tab)} />}
          </div>
        ))}
      </div>
      <IconButton icon="plus" label="New tab" onClick={() => tabs.add('')} />
      {closed.length > 0 && (
        <IconButton icon="undo" label="Reopen the last closed tab" onClick={() => tabs.reopen(closed[0])} />
      )}
    </header>
  );
}
