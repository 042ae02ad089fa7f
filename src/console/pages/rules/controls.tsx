import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TestOutcome } from '../../../actions/delivery.js';
import type { AlarmState } from '../../../rules/status.js';
import { counted } from '../../format.js';
import { Confirm } from '../../parts/confirm.js';
import { Problem } from '../../parts/states.js';
import { TaskButton } from '../../parts/task-button.js';
import { request } from '../../server/http.js';
import { type Task, useTask } from '../../server/task.js';
import { linkTo } from '../../shell/route.js';
import { draftForRule, openDraft } from '../set-alert/draft.js';
import { type Rule, rulePath, silenceOf } from './rule.js';

const SILENCES = [
  ['15m', '15 minutes'],
  ['1h', '1 hour'],
  ['8h', '8 hours'],
  ['1d', '1 day'],
  ['7d', '1 week'],
];

interface ControlProps {
  readonly rule: Rule;
  /** Without it, the whole rule is meant. */
  readonly object?: string;
  readonly task: Task;
}

export function SilenceControl({ rule, object, task }: ControlProps): VNode {
  const change = (verb: string, body: object): Promise<unknown> =>
    request(rulePath(rule, verb), { body: { ...body, object } });
  if (silenceOf(rule, object)) {
    return (
      <TaskButton task={task} work={() => change('unsilence', {})}>
        End silence
      </TaskButton>
    );
  }
  return (
    <Confirm
      label="Silence…"
      title={object ? `Silence ${object}` : `Silence all of ${rule.name}`}
      verb="Silence"
      act={(fields) => change('silence', { for: fields.get('duration') })}
    >
      <p>
        No alert of {rule.name} is sent for {object || 'any object'}. If an alarm begins meanwhile and is still on at
        the end, its alert is sent then.
      </p>
      <fieldset class="row" aria-label="For">
        {SILENCES.map(([duration, text]) => (
          <label key={duration} class="check">
            <input
              type="radio"
              name="duration"
              value={duration}
              defaultChecked={duration === '1h'}
              autofocus={duration === '1h'}
            />
            {text}
          </label>
        ))}
      </fieldset>
    </Confirm>
  );
}

export function AcknowledgeControl({ rule, object, alarm, task }: ControlProps & { alarm?: AlarmState }): VNode | null {
  if (alarm === undefined || alarm === 'acknowledged') return null;
  return (
    <TaskButton
      task={task}
      title="Ends this alarm's reminders until it recovers."
      work={() => request(rulePath(rule, 'acknowledge'), { body: { object } })}
    >
      Acknowledge
    </TaskButton>
  );
}

export function Controls({ rule }: { rule: Rule }): VNode {
  const task = useTask();
  const [outcomes, setOutcomes] = useState<readonly TestOutcome[]>([]);
  const post = <T,>(verb: string): Promise<T> => request(rulePath(rule, verb), { body: {} });
  const test = async (): Promise<void> => {
    setOutcomes([]);
    setOutcomes((await post<{ outcomes: TestOutcome[] }>('test')).outcomes);
  };
  const remove = async (): Promise<void> => {
    await request(rulePath(rule), { method: 'DELETE', version: rule.version });
    location.hash = linkTo('rules');
  };
  return (
    <>
      <div class="row">
        {rule.unacknowledged > 1 && (
          <Confirm
            label="Acknowledge all…"
            title={`Acknowledge ${counted(rule.unacknowledged, 'alarm')}`}
            verb="Acknowledge"
            act={() => post('acknowledge')}
          >
            <p>Each object that is in alarm now sends no more alerts until it has recovered.</p>
          </Confirm>
        )}
        <button type="button" onClick={() => openDraft.set(draftForRule(rule))}>
          Edit
        </button>
        {Boolean(rule.definition.actions?.length) && (
          <TaskButton task={task} work={test}>
            Send a test
          </TaskButton>
        )}
        <SilenceControl rule={rule} task={task} />
        {rule.status === 'stopped' ? (
          <TaskButton task={task} work={() => post('start')}>
            Start
          </TaskButton>
        ) : (
          <Confirm label="Stop…" title={`Stop ${rule.name}`} verb="Stop" isDangerous act={() => post('stop')}>
            <p>It judges no rows until it is started again, and forgets its objects and their alarms.</p>
          </Confirm>
        )}
        <Confirm label="Remove…" title={`Remove ${rule.name}`} verb="Remove" isDangerous act={remove}>
          <p>The rule and its comments are taken out of the project's file. The alerts that it has raised stay.</p>
        </Confirm>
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
