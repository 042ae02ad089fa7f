// A list's search, filters and page are in the address, so that a link or a reload shows the same.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { numberText } from '../format.js';
import { addressWith, changeAddress, useRoute } from '../shell/route.js';
import { useLast } from './last.js';

const TYPING_MILLISECONDS = 250;

export type Filters = Readonly<Record<string, string | undefined>>;

export function useFilters(): Filters {
  return Object.fromEntries(useRoute().parameters);
}

/** Goes back to the first page. It makes no entry in the browser's history. */
export function setFilters(filters: Filters): void {
  const changes = Object.entries(filters).map(([key, value]) => [key, value === undefined ? [] : [value]]);
  location.replace(addressWith({ offset: [], before: [], ...Object.fromEntries(changes) }));
}

export function Search({ hint }: { hint: string }): VNode {
  const { search = '' } = useFilters();
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => setFilters({ search: typed.trim() || undefined }), TYPING_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => setTyped((text) => (text?.trim() === search ? text : undefined)), [search]);
  return (
    <input
      type="search"
      aria-label="Search"
      placeholder={hint}
      title="A number matches only whole: unit-1 does not find unit-10, but unit-1* does."
      value={typed ?? search}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

interface FilterProps {
  readonly name: string;
  readonly label: string;
  /** The text of the option that leaves nothing out. */
  readonly all: string;
  readonly options: readonly (readonly [value: string, label: string])[];
}

export function Filter({ name, label, all, options }: FilterProps): VNode {
  const value = useFilters()[name] ?? '';
  const isListed = value === '' || options.some(([option]) => option === value);
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => setFilters({ [name]: event.currentTarget.value || undefined })}
    >
      {[['', all], ...options, ...(isListed ? [] : [[value, value]])].map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** The address has the time in UTC, and the field shows it in the viewer's zone. */
export function TimeFilter({ name, label }: { name: string; label: string }): VNode {
  const date = new Date(useFilters()[name] ?? '');
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16);
  return (
    <label class="check muted">
      {label}
      <input
        type="datetime-local"
        max="9999-12-31T00:00"
        value={local ?? ''}
        onChange={(event) => setFilters({ [name]: new Date(event.currentTarget.value).toJSON() ?? undefined })}
      />
    </label>
  );
}

/** It is not `disabled` at an end, since that would take the keyboard's focus away. */
function PageButton({ label, isEnd, onClick }: { label: string; isEnd: boolean; onClick(): void }): VNode {
  return (
    <button type="button" aria-disabled={isEnd} onClick={() => isEnd || onClick()}>
      {label}
    </button>
  );
}

interface PagerProps {
  readonly offset: number;
  readonly size: number;
  /** Absent while a page loads. */
  readonly total: number | undefined;
  onChange?(offset: number): void;
}

export function Pager(props: PagerProps): VNode | null {
  const { offset, size, onChange = (to) => changeAddress({ offset: [String(to)] }) } = props;
  const total = useLast(props.total) ?? 0;
  if (total <= size && offset === 0) return null;
  return (
    <footer class="bar buttons">
      <small>
        {offset < total ? `${numberText(offset + 1)}–${numberText(Math.min(total, offset + size))}` : 'None'} of{' '}
        {numberText(total)}
      </small>
      <PageButton
        label="Previous"
        isEnd={offset === 0}
        onClick={() => onChange(offset < total ? Math.max(0, offset - size) : 0)}
      />
      <PageButton label="Next" isEnd={offset + size >= total} onClick={() => onChange(offset + size)} />
    </footer>
  );
}

/** For a list that grows at the top. The address keeps where each page so far began. `page` is absent while it loads. */
export function LogPager({ page }: { page: { readonly next?: number } | undefined }): VNode | null {
  const starts = useRoute().parameters.getAll('before');
  const hasPages = useLast(starts.length > 0 || (page && page.next !== undefined));
  if (!hasPages) return null;
  const button = (label: string, before: string[], isEnd: boolean): VNode => (
    <PageButton label={label} isEnd={isEnd} onClick={() => changeAddress({ before })} />
  );
  return (
    <footer class="bar buttons">
      <small>Page {starts.length + 1}</small>
      {button('Newest', [], starts.length === 0)}
      {button('Newer', starts.slice(0, -1), starts.length === 0)}
      {button('Older', [...starts, String(page?.next)], page?.next === undefined)}
    </footer>
  );
}
