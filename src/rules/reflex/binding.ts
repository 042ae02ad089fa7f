import type { Alert } from '../alert.js';
import type { RuleDefinition } from '../definition.js';
import { compileTemplate } from '../template.js';
import { NOBODY, type Row, row, scalars } from './format.js';

export interface Recipients {
  readonly to: readonly string[];
  readonly cc: readonly string[];
}

/** How a notice reaches the values of a rule's events. */
export interface Fields {
  readonly columns: readonly string[];
  /** The columns that `{object}`, `{value}` and `{time}` stand for. One that is absent is left empty. */
  readonly roles: { readonly object?: string; readonly value?: string; readonly time?: string };
  referenceTo(column: string): { readonly kind: string; readonly arguments: readonly object[] };
}

const SEPARATOR = '\0';

function text(value: string): object {
  return { type: 'string', value };
}

function list(name: string, values: readonly object[]): object {
  return { name, type: 'array', values };
}

/** Renders the template on an alert whose values are the names of their columns, and cuts the result at each. */
function contentOf(
  template: string,
  { name: rule, severity }: RuleDefinition,
  { columns, roles, referenceTo }: Fields,
): object[] {
  const marked = (column: string | undefined): string => (column === undefined ? '' : SEPARATOR + column + SEPARATOR);
  const names = new Map<string, string>([
    ['time', marked(roles.time)],
    ...columns.map((name) => [name, marked(name)] as const),
  ]);
  const alert: Alert = {
    id: '',
    rule,
    state: 'firing',
    severity: severity?.toString(),
    message: '',
    time: 0n,
    actions: [],
    object: marked(roles.object),
    value: marked(roles.value),
    row: names,
  };
  return compileTemplate(
    template,
    names.keys(),
  )(alert)
    .split(SEPARATOR)
    .flatMap((piece, index) => {
      if (index % 2 === 1) return { ...referenceTo(piece), type: 'complex' };
      return piece === '' ? [] : text(piece);
    });
}

/** An email if there are addresses for one, and otherwise a Teams message. */
export function bindingOf(rule: RuleDefinition, fields: Fields, email: Recipients, teams: string | undefined): Row {
  const content = (name: string, template = '{rule}'): object => list(name, contentOf(template, rule, fields));
  const context = (rule.context ?? []).map((column) => ({
    kind: 'NameReferencePair',
    type: 'complex',
    arguments: [
      ...scalars({ name: column }),
      { name: 'reference', ...fields.referenceTo(column), type: 'complexReference' },
    ],
  }));
  const plain = [fields.roles.object && '{object}', fields.roles.value && '{value}'].filter(Boolean).join(': ');
  const body = [
    content('headline', rule.headline),
    content('optionalMessage', rule.message ?? plain),
    list('additionalInformation', context),
  ];
  const locale = scalars({ messageLocale: 'en-us' });
  if (email.to.length === 0) {
    return row('TeamsMessage', [...locale, list('recipients', [text(teams ?? NOBODY)]), ...body], 'TeamsBinding');
  }
  const addresses = [list('sentTo', email.to.map(text)), list('copyTo', email.cc.map(text)), list('bCCTo', [])];
  return row('EmailMessage', [...locale, ...addresses, content('subject', rule.subject), ...body], 'EmailBinding');
}
