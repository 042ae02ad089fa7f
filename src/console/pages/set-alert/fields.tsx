import type { VNode } from 'preact';
import type { Entity } from '../../../server/console/api.js';
import { Choice } from '../../parts/choice.js';
import { usePoll } from '../../server/watch.js';
import type { ActionStatus } from '../alerts/deliveries.js';
import { conditions, conditionText, testsProperty } from './conditions.js';
import type { Draft } from './draft.js';

type TextKey = Exclude<keyof Draft, 'actions' | 'watches'>;

interface FieldsProps {
  readonly draft: Draft;
  readonly entities: readonly Entity[];
  onChange(change: Partial<Draft>): void;
}

interface FieldProps extends FieldsProps {
  readonly name: TextKey;
  readonly label: string;
  /** What an empty field means. */
  readonly hint?: string;
  readonly isWide?: boolean;
}

function Text({ draft, onChange, name, label, hint, isWide }: FieldProps): VNode {
  return (
    <label class={isWide ? 'field whole' : 'field'}>
      {label}
      <input
        name={name}
        autofocus={name === 'name'}
        value={draft[name]}
        placeholder={hint}
        autocomplete="off"
        spellcheck={false}
        onInput={(event) => onChange({ [name]: event.currentTarget.value })}
      />
    </label>
  );
}

function Select({ draft, onChange, name, label, hint, options }: FieldProps & { options: readonly string[] }): VNode {
  return (
    <label class="field">
      {label}
      <select name={name} value={draft[name]} onChange={(event) => onChange({ [name]: event.currentTarget.value })}>
        {hint && <option value="">{hint}</option>}
        {options.map((option) => (
          <option key={option} value={option}>
            {name === 'condition' ? conditionText(option) : option}
          </option>
        ))}
      </select>
    </label>
  );
}

function OperandFields(props: FieldsProps): VNode | null {
  switch (conditions[props.draft.condition]) {
    case 'none':
      return null;
    case 'duration':
      return <Text {...props} name="operand" label="Duration" hint="Such as 5m" />;
    case 'amount':
      return <Text {...props} name="operand" label="Amount" hint="Such as 5 or 10%" />;
    case 'range':
      return (
        <div class="range">
          <Text {...props} name="operand" label="From" />
          <Text {...props} name="high" label="To" />
        </div>
      );
    default:
      return <Text {...props} name="operand" label="Value" />;
  }
}

function TableFields(props: FieldsProps): VNode {
  const { draft, entities, onChange } = props;
  const tables = entities.filter(({ kind, name }) => kind === 'table' && name !== 'Alerts');
  const columns = tables.find(({ name }) => name === draft.table)?.columns ?? [];
  const names = columns.map(({ name }) => name);
  const times = columns.filter(({ type }) => type === 'datetime').map(({ name }) => name);
  const changeTable = (change: Partial<Draft>): void =>
    onChange({ ...change, property: '', splitColumn: '', timeColumn: '' });
  return (
    <>
      <Select
        {...props}
        name="table"
        label="Table"
        hint="Choose…"
        options={tables.map(({ name }) => name)}
        onChange={changeTable}
      />
      <Select {...props} name="splitColumn" label="For each" hint="The whole table" options={names} />
      <div class="whole sentence">
        {testsProperty(draft.condition) && (
          <Select {...props} name="property" label="When" hint="Choose…" options={names} />
        )}
        <Select {...props} name="condition" label="Condition" options={Object.keys(conditions)} />
        <OperandFields {...props} />
      </div>
      <Text {...props} name="where" label="Only rows where" hint="Any KQL condition" />
      <Select {...props} name="timeColumn" label="Time of a row" hint="When it arrived" options={times} />
      <Text {...props} name="andStays" label="And stays so for" hint="Such as 30s" />
    </>
  );
}

function QueryFields(props: FieldsProps): VNode {
  return (
    <>
      <label class="field whole">
        Alert on each row of
        <textarea
          name="query"
          rows={6}
          spellcheck={false}
          value={props.draft.query}
          onInput={(event) => props.onChange({ query: event.currentTarget.value })}
        />
      </label>
      <Text {...props} name="every" label="Run every" hint="5m" />
      <Text {...props} name="splitColumn" label="Once for each" hint="A column of the result" />
    </>
  );
}

function ActionFields({ draft: { actions: chosen }, onChange }: FieldsProps): VNode {
  const actions = usePoll<{ actions: ActionStatus[] }>('api/actions', Infinity).value?.actions.filter(
    ({ kind }) => kind,
  );
  const toggle = (name: string): void =>
    onChange({ actions: chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name] });
  return (
    <fieldset class="field whole">
      <legend>Send to</legend>
      <div class="row">
        {actions?.map(({ name, kind }) => (
          <label key={name} class="check">
            <input type="checkbox" checked={chosen.includes(name)} onChange={() => toggle(name)} />
            {name} <small>{kind}</small>
          </label>
        ))}
        {actions?.length === 0 && <small>The project has no actions, so alerts go only to the Alerts table.</small>}
      </div>
    </fieldset>
  );
}

export function Fields(props: FieldsProps): VNode {
  const { watches } = props.draft;
  return (
    <div class="fields">
      <Text {...props} name="name" label="Name" hint="Such as too-hot" />
      <div class="field">
        Watch
        <Choice
          label="Watch"
          value={watches}
          options={[
            ['table', 'A table'],
            ['query', 'A query'],
          ]}
          onChange={(value) => props.onChange({ watches: value })}
        />
      </div>
      {watches === 'table' ? <TableFields {...props} /> : <QueryFields {...props} />}
      <Text {...props} name="suppressFor" label="Then keep quiet for" hint="Such as 10m" />
      <Text {...props} name="message" label="Message" hint="{Column} stands for its value" isWide />
      <ActionFields {...props} />
    </div>
  );
}
