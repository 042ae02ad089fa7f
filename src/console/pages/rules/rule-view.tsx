import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { quoteString } from '../../../parser/quote.js';
import { timeText } from '../../format.js';
import { Feed, type FeedItem } from '../../parts/feed.js';
import { Figures } from '../../parts/figures.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { objectsOf } from '../../results/result.js';
import { useLiveQuery } from '../../server/live.js';
import { useIsAdmin } from '../../shell/session.js';
import { Controls } from './controls.js';
import { History } from './history.js';
import { Objects, useObjects } from './objects.js';
import { type Rule, sentenceOf, silenceOf, splitText, standingOf } from './rule.js';

function Summary({ rule }: { rule: Rule }): VNode {
  const { definition, problem } = rule;
  const { table, splitColumn, where, severity, actions, description } = definition;
  const [word, tone] = standingOf(rule);
  const silence = silenceOf(rule);
  const clauses = [
    sentenceOf(definition),
    splitColumn && `for each ${splitText(definition)}`,
    table && `in ${table}`,
    where && `where ${where}`,
    severity !== undefined && `with severity ${severity}`,
  ];
  return (
    <section class="card summary" aria-label="Rule">
      <header>
        <div class="grow">
          <h2>
            {rule.name}{' '}
            <span class={`pill ${tone}`}>
              {word === 'silenced' && silence ? `silenced until ${timeText(silence)}` : word}
            </span>
          </h2>
          <p class="muted">
            {clauses.filter(Boolean).join(', ')}. {actions?.length ? `Sends to ${actions.join(', ')}.` : ''}{' '}
            {description}
          </p>
        </div>
        {useIsAdmin() && <Controls rule={rule} />}
        {problem && <Problem error={{ message: problem }} />}
      </header>
      <Figures
        counts={{
          Alerts: rule.alerts,
          Objects: rule.objects,
          'Rows judged': rule.rows,
          Suppressed: rule.suppressed,
          Silenced: rule.silenced,
          'Late rows': rule.lateRows,
          Errors: rule.errors,
        }}
      />
    </section>
  );
}

export function RuleView({ rule, linkedObject }: { rule: Rule; linkedObject?: string }): VNode {
  const alerts = useLiveQuery(
    `Alerts | where rule == ${quoteString(rule.name)} | top 50 by ['time'] | project ['time'], message, subject = object`,
  );
  const items = alerts.value && objectsOf<FeedItem>(alerts.value);
  const objects = useObjects(rule);
  const [object, setObject] = useState(linkedObject);
  // The object that last raised an alert is the likeliest to be of interest, and it then stays chosen.
  const suggested = items && (items[0]?.subject ?? objects.page.value?.objects[0]?.object);
  useEffect(() => setObject((chosen) => chosen ?? suggested), [suggested]);
  return (
    <div class="rule-view">
      <Summary rule={rule} />
      <History
        rule={rule}
        object={object}
        alarm={objects.page.value?.objects.find((each) => each.object === object)?.alarm}
      />
      <Objects rule={rule} {...objects} chosen={object} onChoose={setObject} />
      <section class="card" aria-label="Alerts of this rule">
        <header class="bar">
          <h2>Latest alerts</h2>
        </header>
        <div class="content">
          <Loaded from={{ ...alerts, value: items }}>
            {(found) => (found.length > 0 ? <Feed items={found} /> : <Empty title="No alerts yet" />)}
          </Loaded>
        </div>
      </section>
    </div>
  );
}
