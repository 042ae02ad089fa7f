import { conditions, conditionText } from './conditions.js';

/** What the form calls each of its fields, and the keys of a rule that they make. */
export const LABELS: Readonly<Record<string, string>> = {
  name: 'Name',
  table: 'Table',
  splitColumn: 'For each',
  property: 'When',
  condition: 'Condition',
  when: 'Condition',
  summary: 'Judge',
  summarize: 'Judge',
  window: 'Over',
  where: 'Only rows where',
  timeColumn: 'Time of a row',
  andStays: 'And stays so for',
  query: 'Alert on each row of',
  every: 'Run every',
  suppressFor: 'Then keep quiet for',
  repeatEvery: 'Remind every',
  notifyResolved: 'Send a notice when it recovers',
  severity: 'Severity',
  message: 'Message',
  actions: 'Send to',
};

function labelOf(path: string): string {
  const [key, inner = ''] = path.split('.');
  return LABELS[inner] ?? LABELS[key] ?? path;
}

/** The server's errors name the keys of the file, which the form does not show. */
export function inFormWords({ message }: { readonly message: string }): { message: string } {
  const placed = message
    .replace(/^The request is wrong at '([\w.]+)'\. /, (_, path) => `${labelOf(path)}: `)
    .replace(/^Rule '.*?'(?:, ([\w.]+))?: /, (_, path) => (path ? `${labelOf(path)}: ` : ''));
  const [first, ...rest] = placed.split('\n');
  const worded = first.replace(/'([a-z]+[A-Z]\w+|property|summarize)'/g, (quoted, key: string) => {
    if (Object.hasOwn(LABELS, key)) return `“${LABELS[key]}”`;
    return Object.hasOwn(conditions, key) ? `“${conditionText(key)}”` : quoted;
  });
  return { message: [worded, ...rest].join('\n') };
}
