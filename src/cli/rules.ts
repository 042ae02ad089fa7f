import { stringify } from 'yaml';
import { invalid } from '../core/errors.js';
import type { ObjectStatus, RuleStatus, Silence } from '../rules/status.js';
import { Client, type ServerOptions } from './client.js';
import { counted, gridOf } from './grid.js';
import { plainLog, printable, printableLines } from './terminal.js';

export interface ListOptions extends ServerOptions {
  readonly format: 'table' | 'json';
}

/** As the server sends it, with its dates as text. */
type Sent<T, Dates extends keyof T> = Omit<T, Dates> & { readonly [Key in Dates]?: string };

type Rule = Omit<Sent<RuleStatus, 'lastAlert'>, 'silences'> & { readonly silences: Sent<Silence, 'until'>[] };

/** As a table of some members, or as JSON lines with them all. */
export function printList<Item>(
  items: readonly Item[],
  members: readonly (keyof Item & string)[],
  { format }: ListOptions,
): void {
  const lines = (): string => items.map((item) => `${printable(JSON.stringify(item))}\n`).join('');
  process.stdout.write(format === 'json' ? lines() : gridOf(items, members));
}

/** The query string of the members that have a value. */
export function searchOf(members: Readonly<Record<string, string | undefined>>): string {
  return `?${new URLSearchParams(Object.entries(members).filter((entry): entry is [string, string] => entry[1] !== undefined))}`;
}

function pathOf(name: string, rest = ''): string {
  return `/api/rules/${encodeURIComponent(name)}${rest}`;
}

function stateOf({ status, silences }: Rule): string {
  const whole = silences.find(({ object }) => object === undefined);
  if (whole) return `${status}, silenced until ${whole.until}`;
  return silences.length > 0 ? `${status}, ${counted(silences.length, 'object')} silenced` : status;
}

export async function listRules(options: ListOptions): Promise<void> {
  const { rules } = await new Client(options).json<{ rules: Rule[] }>('/api/rules');
  const shown = options.format === 'json' ? rules : rules.map((rule) => ({ ...rule, status: stateOf(rule) }));
  printList(shown, ['name', 'status', 'objects', 'rows', 'alerts', 'lastAlert'], options);
  for (const { name, problem } of rules) if (problem) plainLog('warn', `The rule '${name}' is broken: ${problem}`);
}

export async function showRule(
  name: string,
  options: ListOptions & { offset?: string; limit?: string },
): Promise<void> {
  const client = new Client(options);
  const rule = await client.json<Rule>(pathOf(name));
  const { total, objects } = await client.json<{ total: number; objects: Sent<ObjectStatus, 'lastSeen'>[] }>(
    pathOf(name, `/objects${searchOf({ offset: options.offset, limit: options.limit })}`),
  );
  if (options.format === 'json') return printList([{ ...rule, objectStates: objects }], [], options);
  process.stdout.write(
    `${printableLines(stringify(rule))}\n${gridOf(objects, ['object', 'state', 'alarm', 'lastSeen'])}`,
  );
  if (objects.length < total) {
    plainLog(
      'info',
      `These are ${objects.length} of ${counted(total, 'object')}. See others with --offset and --limit.`,
    );
  }
}

export async function changeRule(
  verb: 'stop' | 'start' | 'silence' | 'unsilence' | 'acknowledge',
  name: string,
  { url, ...body }: ServerOptions & { for?: string; until?: string; object?: string },
): Promise<void> {
  if (verb === 'silence' && body.for === undefined && body.until === undefined) {
    throw invalid('A silence needs an end: --for 2h, or --until with a date and time.');
  }
  const rule = await new Client({ url }).json<Rule>(pathOf(name, `/${verb}`), body);
  const outcome = verb === 'acknowledge' ? `acknowledged ${body.object ?? 'every alarm'}` : stateOf(rule);
  process.stdout.write(`${printable(`${rule.name}: ${outcome}`)}\n`);
}

export async function testRule(name: string, options: ListOptions): Promise<void> {
  type Outcome = { action: string; delivered: boolean; error?: string };
  const { outcomes } = await new Client(options).json<{ outcomes: Outcome[] }>(pathOf(name, '/test'), {});
  printList(outcomes, ['action', 'delivered', 'error'], options);
  const failed = outcomes.filter(({ delivered }) => !delivered);
  if (failed.length > 0)
    throw invalid(`The test alert did not reach ${failed.map(({ action }) => action).join(', ')}.`);
}
