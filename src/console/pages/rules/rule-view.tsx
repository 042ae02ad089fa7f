import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { quoteString } from '../../../parser/quote.js';
import { timeText } from '../../format.js';
import { Feed, type FeedItem } from '../../parts/feed.js';
import { Figures } from '../../parts/figures.js';
import { setFilters, useFilters } from '../../parts/listing.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { objectsOf } from '../../results/result.js';
import { useLiveQuery } from '../../server/live.js';
import { linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { Controls } from './controls.js';
import { History } from './history.js';
import { Objects, useObjects } from './objects.js';
import { type Rule, silenceOf, standingOf } from './rule.js';
import { sentenceOf, splitText } from './sentence.js';
import { Silences } from './silences.js';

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
        <h2>
          {rule.name} {word !== 'silenced' && <span class={`pill ${tone}`}>{word}</span>}
          {silence && <span class="pill warn">silenced until {timeText(silence)}</span>}
        </h2>
        {useIsAdmin() && <Controls rule={rule} />}
        <p class="muted">
          {clauses.filter(Boolean).join(', ')}. {actions?.length ? `Sends to ${actions.join(', ')}.` : ''} {description}
        </p>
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

export function RuleView({ rule }: { rule: Rule }): VNode {
  const { name } = rule;
  const filters = useFilters();
  const alerts = useLiveQuery(
    `Alerts | where rule == ${quoteString(name)} | top 50 by ['time'] | project ['time'], message, subject = object`,
  );
  const items = alerts.value && objectsOf<FeedItem>(alerts.value);
  const objects = useObjects(rule);
  // One in alarm, or else the last to raise an alert, is the likeliest to be of interest. It then stays chosen.
  const [worst] = objects.value?.objects ?? [];
  const suggested = worst?.alarm ? worst.object : objects.value && items && (items[0]?.subject ?? worst?.object);
  useEffect(() => {
    if (filters.object === undefined && suggested !== undefined) setFilters({ name, object: suggested });
  }, [suggested, filters.object]);
  return (
    <div class="rule-view">
      <Summary rule={rule} />
      <History rule={rule} object={filters.object} />
      <Objects rule={rule} page={objects} chosen={filters.object} />
      <section class="card" aria-label="Alerts of this rule">
        <header class="bar">
          <h2>Latest alerts</h2>
          <a href={linkTo('alerts', { rule: name })}>Show all</a>
        </header>
        <div class="content">
          <Loaded from={{ ...alerts, value: items }}>
            {(found) =>
              found.length > 0 ? (
                <Feed
                  items={found}
                  linkOf={({ subject, time }) => linkTo('rules', { name, object: subject, at: time })}
                />
              ) : (
                <Empty title="No alerts yet" />
              )
            }
          </Loaded>
        </div>
      </section>
      <Silences rules={[rule]} />
    </div>
  );
}
