import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RuleDefinition } from '../../../rules/definition.js';
import type { Preview } from '../../../server/console/api.js';
import { counted, timeText } from '../../format.js';
import { Feed } from '../../parts/feed.js';
import { request } from '../../server/http.js';
import { useWatched, type Watched } from '../../server/watch.js';
import { type Rule, rulePath } from '../rules/rule.js';

const TYPING_MILLISECONDS = 350;

/** It has no value from the moment that the rule changes, so what is saved is always what was shown. */
export function usePreview(rule: RuleDefinition | undefined, edited?: Rule): Watched<Preview> {
  const body = rule && { ...rule, name: rule.name ?? 'new rule' };
  const key = JSON.stringify(body);
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettled(key), TYPING_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [key]);
  // A refusal is an answer too, and asking again would only repeat the work.
  const { value } = useWatched<Watched<Preview>>(settled === key ? key : undefined, async (signal) => [
    await request<Preview>(edited ? rulePath(edited, 'preview') : 'api/preview', { body, signal }).then(
      (preview) => ({ value: preview }),
      (error: Error) => ({ error }),
    ),
    Infinity,
  ]);
  return value ?? {};
}

export function PreviewOutcome({ preview, isQuery }: { preview: Preview; isQuery: boolean }): VNode {
  const { total, rows, since, isComplete, alerts } = preview;
  return (
    <>
      <p class="headline">
        <strong>
          {isComplete ? '' : 'At least '}
          {counted(total, 'alert')}
        </strong>
      </p>
      <p class="muted">
        {isQuery
          ? `would fire now, on the query's ${counted(rows, 'row')}.`
          : `would have fired on ${counted(rows, 'stored row')}${since ? `, since ${timeText(since)}` : ''}.`}
      </p>
      <Feed items={alerts.map(({ time, message, object }) => ({ time, message, subject: object }))} />
    </>
  );
}
