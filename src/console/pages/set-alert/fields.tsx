import type { VNode } from 'preact';
import type { Entity } from '../../../server/console/api.js';
import { Choice } from '../../parts/choice.js';
import { useActions } from '../alerts/actions.js';
import { conditions, conditionText, testsProperty } from './conditions.js';
import { type Draft, keptKeys } from './draft.js';
import { LABELS } from './labels.js';

type TextKey = Exclude<keyof Draft, 'actions' | 'watches' | 'notifyResolved' | 'edited'>;

interface FieldsProps {
  readonly draft: Draft;
  readonly entities: readonly Entity[];
  onChange(change: Partial<Draft>): void;
}

interface FieldProps extends FieldsProps {
  readonly name: TextKey;
  readonly label?: string;
  /** What an empty field means. */
  readonly hint?: string;
  readonly isWide?: boolean;
  readonly suggestions?: readonly string[];
}

function Text({ draft, onChange, name, label = LABELS[name], hint, isWide, suggestions }: FieldProps): VNode {
  return (
    <label class={isWide ? 'field whole' : 'field'}>
      {label}
      <input
        name={name}
        autofocus={name === 'name'}
        value={draft[name]}
        placeholder={hint}
        list={suggestions && `${name}-suggestions`}
        autocomplete="off"
        spellcheck={false}
        onInput={(event) => onChange({ [name]: event.currentTarget.value })}
      />
      {suggestions && (
        <datalist id={`${name}-suggestions`}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </label>
  );
}

function Select({
  draft,
  onChange,
  name,
  label = LABELS[name],
  hint,
  options,
}: FieldProps & { options: readonly string[] }): VNode {
  return (
    <label class="field">
      {label}
      <select name={name} value={draft[name]} onChange={(event) => onChange({ [name]: event.currentTarget.value })}>
        {hint && <option value="">{hint}</option>}
        {[...new Set([...options, draft[name]])].filter(Boolean).map((option) => (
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
  const tables = entities.filter(({ kind, name, hasWindows }) => hasWindows || (kind === 'table' && name !== 'Alerts'));
  const columns = tables.find(({ name }) => name === draft.table)?.columns ?? [];
  const names = columns.map(({ name }) => name);
  const times = columns.filter(({ type }) => type === 'datetime').map(({ name }) => name);
  const changeTable = (change: Partial<Draft>): void =>
    onChange({ ...change, property: '', splitColumn: '', timeColumn: '' });
  return (
    <>
      <Select {...props} name="table" hint="Choose…" options={tables.map(({ name }) => name)} onChange={changeTable} />
      <Select {...props} name="splitColumn" hint="The whole table" options={names} />
      <div class="whole sentence">
        {testsProperty(draft.condition) && (
          <Text {...props} name="property" hint="A column, or KQL" suggestions={names} />
        )}
        <Select {...props} name="condition" options={Object.keys(conditions)} />
        <OperandFields {...props} />
      </div>
      {testsProperty(draft.condition) && (
        <div class="whole sentence">
          <Select
            {...props}
            name="summary"
            hint="Each row"
            options={['average', 'minimum', 'maximum', 'sum', 'count']}
          />
          {draft.summary && <Text {...props} name="window" hint="Such as 5m" />}
        </div>
      )}
      <Text {...props} name="where" hint="Any KQL condition" />
      <Select {...props} name="timeColumn" hint="When it arrived" options={times} />
      <Text {...props} name="andStays" hint="Such as 30s" />
    </>
  );
}

function QueryFields(props: FieldsProps): VNode {
  return (
    <>
      <label class="field whole">
        {LABELS.query}
        <textarea
          name="query"
          rows={6}
          spellcheck={false}
          value={props.draft.query}
          onInput={(event) => props.onChange({ query: event.currentTarget.value })}
        />
      </label>
      <Text {...props} name="every" hint="5m" />
      <Text {...props} name="splitColumn" label="Once for each" hint="A column of the result" />
    </>
  );
}

function ActionFields({
  draft: { actions: chosen },
  onChange,
  onAddAction,
}: FieldsProps & { onAddAction(): void }): VNode {
  const actions = useActions()?.filter(({ kind }) => kind);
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
        <button type="button" onClick={onAddAction}>
          Add an action…
        </button>
        {chosen.length === 0 && <small>Without one, alerts show only in the console and the Alerts table.</small>}
      </div>
    </fieldset>
  );
}

export function Fields(props: FieldsProps & { onAddAction(): void }): VNode {
  const { draft, onChange } = props;
  const kept = keptKeys(draft);
  return (
    <div class="fields">
      <Text {...props} name="name" hint="Such as too-hot" isWide={draft.edited !== undefined} />
      {!draft.edited && (
        <div class="field">
          Watch
          <Choice
            label="Watch"
            value={draft.watches}
            options={[
              ['table', 'A table'],
              ['query', 'A query'],
            ]}
            onChange={(watches) => onChange({ watches })}
          />
        </div>
      )}
      {draft.watches === 'table' ? <TableFields {...props} /> : <QueryFields {...props} />}
      <Text {...props} name="suppressFor" hint="Such as 10m" />
      <Text {...props} name="repeatEvery" hint="Such as 1h" />
      <Text {...props} name="severity" hint="Such as critical" suggestions={['critical', 'warning', 'info']} />
      <Text {...props} name="message" hint="{Column} stands for its value" isWide />
      <label class="check whole">
        <input
          type="checkbox"
          checked={draft.notifyResolved}
          onChange={(event) => onChange({ notifyResolved: event.currentTarget.checked })}
        />
        Send a notice when it recovers
      </label>
      <ActionFields {...props} />
      {kept.length > 0 && <small class="whole">These stay as the file has them: {kept.join(', ')}.</small>}
    </div>
  );
}
