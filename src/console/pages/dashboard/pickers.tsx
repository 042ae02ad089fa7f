import type { VNode } from 'preact';
import { useEffect, useId, useState } from 'preact/hooks';
import { durationText } from '../../../core/duration-text.js';
import type { Choice, Parameter } from '../../../server/console/api.js';
import { counted } from '../../format.js';
import { cellText, type Result } from '../../results/result.js';
import { changeAddress } from '../../shell/route.js';
import { addressKeyOf, boundsOf } from './choices.js';
import { type Scope, useScopedQuery } from './scope.js';

const MINUTE = 60_000;
const USUAL_RANGES = [5, 15, 30, 60, 180, 360, 720, 1440, 3 * 1440, 7 * 1440, 30 * 1440].map((count) => count * MINUTE);
const UNIT_NAMES: Record<string, string> = { d: 'day', h: 'hour', m: 'minute', s: 'second', ms: 'millisecond' };
const CHOICES_MILLISECONDS = 30_000;
const MAX_CHOICES = 1000;

function rangeLabel(milliseconds: number): string {
  const [count, unit] = durationText(milliseconds).split(/(?<=\d)(?=[a-z])/);
  return `Last ${count === '1' ? UNIT_NAMES[unit] : counted(Number(count), UNIT_NAMES[unit])}`;
}

/** As a `datetime-local` input takes it. */
function localText(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * MINUTE).toISOString().slice(0, 16);
}

export function TimePicker({ scope: { range, now }, usual }: { scope: Scope; usual: number }): VNode {
  const last = 'last' in range ? range.last : undefined;
  const ranges = [...new Set([...USUAL_RANGES, usual, last ?? usual])].sort((left, right) => left - right);
  const setBounds = (bounds: number[]): void => {
    if (bounds.some(Number.isNaN)) return;
    const [from, to] = bounds.map((time) => [new Date(time).toISOString()]);
    changeAddress({ last: [], from, to });
  };
  const choose = (value: string): void =>
    value ? changeAddress({ last: [value], from: [], to: [] }) : setBounds(boundsOf(range, now()));
  const bounds = boundsOf(range, 0);
  return (
    <>
      <label class="picker">
        <span>Time range</span>
        <select value={last ? durationText(last) : ''} onChange={({ currentTarget }) => choose(currentTarget.value)}>
          {ranges.map((each) => (
            <option key={each} value={durationText(each)}>
              {rangeLabel(each)}
            </option>
          ))}
          <option value="">Between…</option>
        </select>
      </label>
      {last === undefined &&
        ['From', 'To'].map((label, index) => (
          <label key={`${label} ${bounds[index]}`} class="picker">
            <span>{label}</span>
            <input
              type="datetime-local"
              defaultValue={localText(bounds[index])}
              onBlur={({ currentTarget: { value } }) => setBounds(bounds.with(index, Date.parse(value)))}
              onKeyDown={({ key, currentTarget }) => key === 'Enter' && currentTarget.blur()}
            />
          </label>
        ))}
    </>
  );
}

interface ListProps {
  readonly parameter: Parameter;
  readonly choices: readonly Choice[];
  readonly chosen: readonly string[];
  onChoose(values: readonly string[]): void;
}

function OneOf({ parameter, choices, chosen: [chosen = ''], onChoose }: ListProps): VNode {
  return (
    <label class="picker">
      <span>{parameter.label}</span>
      <select value={chosen} onChange={({ currentTarget }) => onChoose([currentTarget.value])}>
        {parameter.all && <option value="">All</option>}
        {choices.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}

function SomeOf({ parameter: { label, all }, choices, chosen, onChoose }: ListProps): VNode {
  const id = useId();
  const [search, setSearch] = useState('');
  const toggle = (value: string): void =>
    onChoose(chosen.includes(value) ? chosen.filter((each) => each !== value) : [...chosen, value]);
  const labels = choices.filter(({ value }) => chosen.includes(value)).map((choice) => choice.label);
  const place = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    const { left, bottom } = currentTarget.getBoundingClientRect();
    document
      .getElementById(id)
      ?.style.setProperty('inset', `${bottom + 4}px auto auto ${Math.max(0, Math.min(left, innerWidth - 270))}px`);
  };
  return (
    <div class="picker">
      <span>{label}</span>
      <button type="button" popovertarget={id} aria-label={`Choose ${label}`} onClick={place}>
        <span class="clipped">{labels.length > 2 ? `${labels.length} chosen` : labels.join(', ') || 'All'}</span>
      </button>
      <fieldset id={id} popover="auto" class="options" aria-label={label}>
        {choices.length > 10 && (
          <input
            type="search"
            placeholder="Search"
            value={search}
            onInput={({ currentTarget }) => setSearch(currentTarget.value)}
          />
        )}
        {all && (
          <label class="check">
            <input
              type="checkbox"
              checked={chosen.length === 0}
              disabled={chosen.length === 0}
              onChange={() => onChoose([])}
            />
            All
          </label>
        )}
        {choices
          .filter((choice) => choice.label.toLowerCase().includes(search.toLowerCase()))
          .map(({ value, label }) => (
            <label key={value} class="check">
              <input
                type="checkbox"
                checked={chosen.includes(value)}
                disabled={!all && chosen.length === 1 && chosen[0] === value}
                onChange={() => toggle(value)}
              />
              {label}
            </label>
          ))}
      </fieldset>
    </div>
  );
}

/** An empty value is left out, as it stands for "All". */
function choicesIn({ rows }: Result): Choice[] {
  const labels = new Map(rows.map(([value, label]) => [cellText(value), cellText(label ?? value)]));
  labels.delete('');
  return [...labels].map(([value, label]) => ({ value, label }));
}

interface PickerProps {
  readonly parameter: Parameter;
  readonly chosen: readonly string[] | undefined;
  readonly scope: Scope;
  /** Told the values that can be chosen, once they are known. */
  onOffered(values: string[]): void;
}

export function ParameterPicker({ parameter, chosen = [], scope, onOffered }: PickerProps): VNode {
  const { value: result, error } = useScopedQuery(parameter.query, CHOICES_MILLISECONDS, scope);
  const offered = parameter.choices ?? (result && choicesIn(result));
  const values = offered?.map(({ value }) => value);
  useEffect(() => values && onOffered(values), [JSON.stringify(values)]);
  const onChoose = (picked: readonly string[]): void =>
    changeAddress({ [addressKeyOf(parameter)]: picked.length > 0 ? picked : [''] });
  if (!parameter.choices && !parameter.query) {
    return (
      <label class="picker" key={chosen[0]}>
        <span>{parameter.label}</span>
        <input defaultValue={chosen[0] ?? ''} onChange={({ currentTarget }) => onChoose([currentTarget.value])} />
      </label>
    );
  }
  const listed = offered?.slice(0, MAX_CHOICES) ?? [];
  const unlisted = chosen.filter((value) => !listed.some((choice) => choice.value === value));
  const choices = [...unlisted.map((value) => ({ value, label: value })), ...listed];
  const List = parameter.multiple ? SomeOf : OneOf;
  return (
    <>
      <List parameter={parameter} choices={choices} chosen={chosen} onChoose={onChoose} />
      {offered && offered.length > MAX_CHOICES && <small>The first {counted(MAX_CHOICES, 'choice')}</small>}
      {error && (
        <small class="mistake" role="alert">
          {error.message.split('\n')[0]}
        </small>
      )}
    </>
  );
}
