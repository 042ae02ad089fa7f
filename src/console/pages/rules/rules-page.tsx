import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { Icon } from '../../parts/icon.js';
import { Empty, Loaded } from '../../parts/states.js';
import { linkTo, useRoute } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { BLANK, openDraft } from '../set-alert/draft.js';
import { type Rule, standingOf, useRules } from './rule.js';
import { RuleView } from './rule-view.js';
import { sentenceOf } from './sentence.js';

function SetAlertButton(): VNode | null {
  if (!useIsAdmin()) return null;
  return (
    <button type="button" class="primary" onClick={() => openDraft.set(BLANK)}>
      <Icon name="bell" /> Set alert
    </button>
  );
}

function RuleList({ rules, current }: { rules: readonly Rule[]; current?: Rule }): VNode {
  return (
    <aside class="card rule-list">
      <header class="bar">
        <h2>Rules</h2>
        <SetAlertButton />
      </header>
      <nav aria-label="Rules">
        {rules.map((rule) => {
          const [word, tone] = standingOf(rule);
          return (
            <a
              key={rule.name}
              href={linkTo('rules', { name: rule.name })}
              title={rule.name}
              aria-current={rule === current}
            >
              <strong class={`status ${tone}`}>
                <span class="clipped">{rule.name}</span>
              </strong>
              <span class={`count ${tone}`}>{word !== 'running' && word}</span>
              <small class="clipped">{sentenceOf(rule.definition)}</small>
            </a>
          );
        })}
      </nav>
    </aside>
  );
}

export function RulesPage(): VNode {
  const { parameters } = useRoute();
  const name = parameters.get('name');
  // Without a name, it opens on a rule that is in alarm, and stays there.
  const first = useRef<string | undefined>(undefined);
  return (
    <Loaded from={useRules()}>
      {({ rules }) => {
        if (rules.length === 0) {
          return (
            <Empty title="No rules yet">
              <p>A rule watches a column or a query, and raises alerts.</p>
              <SetAlertButton />
            </Empty>
          );
        }
        first.current = rules.some((rule) => rule.name === first.current)
          ? first.current
          : (rules.find(({ unacknowledged }) => unacknowledged > 0) ?? rules[0]).name;
        const current = rules.find((rule) => rule.name === (name ?? first.current));
        return (
          <div class="split rules">
            <RuleList rules={rules} current={current} />
            {current ? <RuleView key={current.name} rule={current} /> : <Empty title="No rule has this name" />}
          </div>
        );
      }}
    </Loaded>
  );
}
