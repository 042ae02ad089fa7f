import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AlarmState } from '../../../rules/status.js';
import { Problem } from '../../parts/states.js';
import { request } from '../../server/http.js';
import { type Task, useTask } from '../../server/task.js';
import { type Rule, rulePath, silenceOf } from './rule.js';

interface TestOutcome {
  readonly action: string;
  readonly delivered: boolean;
  readonly error?: string;
}

const SILENCES = [
  ['15m', '15 minutes'],
  ['1h', '1 hour'],
  ['8h', '8 hours'],
  ['1d', '1 day'],
  ['7d', '1 week'],
];

/** For the whole rule, or for one object. */
export function SilenceControl({ rule, object, task }: { rule: Rule; object?: string; task: Task }): VNode {
  const change = (verb: string, body: object): Promise<void> =>
    task.run(() => request(rulePath(rule, verb), { body: { ...body, object } }));
  if (silenceOf(rule, object)) {
    return (
      <button type="button" onClick={() => change('unsilence', {})}>
        End silence
      </button>
    );
  }
  const label = object === undefined ? 'Silence' : `Silence ${object}`;
  return (
    <select aria-label={label} value="" onChange={(event) => change('silence', { for: event.currentTarget.value })}>
      <option value="" hidden>
        {label}
      </option>
      {SILENCES.map(([duration, text]) => (
        <option key={duration} value={duration}>
          For {text}
        </option>
      ))}
    </select>
  );
}

interface AcknowledgeProps {
  readonly rule: Rule;
  readonly object?: string;
  readonly alarm: AlarmState;
  readonly task: Task;
}

export function AcknowledgeControl({ rule, object, alarm, task }: AcknowledgeProps): VNode {
  return (
    <button
      type="button"
      disabled={alarm === 'acknowledged' || task.isBusy}
      title="Ends this alarm's reminders until it recovers."
      onClick={() => task.run(() => request(rulePath(rule, 'acknowledge'), { body: { object } }))}
    >
      {alarm === 'acknowledged' ? 'Acknowledged' : 'Acknowledge'}
    </button>
  );
}

export function Controls({ rule }: { rule: Rule }): VNode {
  const task = useTask();
  const [outcomes, setOutcomes] = useState<readonly TestOutcome[]>([]);
  const isStopped = rule.status === 'stopped';
  const hasActions = Boolean(rule.definition.actions?.length);
  const test = async (): Promise<void> => {
    setOutcomes([]);
    setOutcomes((await request<{ outcomes: TestOutcome[] }>(rulePath(rule, 'test'), { body: {} })).outcomes);
  };
  return (
    <>
      <div class="row">
        <button
          type="button"
          disabled={!hasActions || task.isBusy}
          title={hasActions ? undefined : 'The rule has no actions.'}
          onClick={() => task.run(test)}
        >
          Send a test
        </button>
        <SilenceControl rule={rule} task={task} />
        <button
          type="button"
          title={isStopped ? undefined : 'A stopped rule forgets its objects.'}
          onClick={() => task.run(() => request(rulePath(rule, isStopped ? 'start' : 'stop'), { body: {} }))}
        >
          {isStopped ? 'Start' : 'Stop'}
        </button>
      </div>
      {task.error && <Problem error={task.error} />}
      {outcomes.map(({ action, delivered, error }) => (
        <p key={action} class={delivered ? 'problem good' : 'problem'} role="status">
          {delivered ? `The test reached ${action}.` : `The test did not reach ${action}. ${error}`}
        </p>
      ))}
    </>
  );
}
