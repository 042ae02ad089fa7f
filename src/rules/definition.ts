import * as z from 'zod';
import { durationSchema } from './duration.js';
import { spelledOut } from './shorthand.js';

export const DEFAULT_MAX_OBJECTS = 2_000_000;
const MAX_OBJECTS = 10_000_000;
const MAX_SPLIT_COLUMNS = 8;

const text = z.string().min(1);
const threshold = z.union([z.number(), text], { error: 'Write a number or a KQL expression.' });
const amount = z.union([z.number(), text], { error: 'Write a number, a share such as 10%, or a KQL expression.' });
const value = z.union([z.string(), z.number(), z.boolean()], { error: 'Write a text, a number, true or false.' });
const yes = z.literal(true);
const range = z.strictObject({
  low: threshold.describe('The lower end: a number or a KQL expression.'),
  high: threshold.describe('The upper end: a number or a KQL expression.'),
  includeLow: z.boolean().optional().describe('Whether the lower end is inside. Default: true.'),
  includeHigh: z.boolean().optional().describe('Whether the upper end is inside. Default: true.'),
});

const conditions = z.strictObject({
  isAbove: threshold.describe('On every value above this number or KQL expression.'),
  isBelow: threshold.describe('On every value below this number or KQL expression.'),
  isAboveOrEqualTo: threshold.describe('On every value at or above this number or KQL expression.'),
  isBelowOrEqualTo: threshold.describe('On every value at or below this number or KQL expression.'),
  isEqualTo: value.describe('On every value equal to this one.'),
  isNotEqualTo: value.describe('On every value other than this one.'),
  isInsideRange: range.describe('On every value inside the range.'),
  isOutsideRange: range.describe('On every value outside the range.'),
  isTrue: yes.describe('On every true value.'),
  isFalse: yes.describe('On every false value.'),
  increasesAbove: threshold.describe('When the value is above this, and the previous one was not.'),
  decreasesBelow: threshold.describe('When the value is below this, and the previous one was not.'),
  increasesToOrAbove: threshold.describe('When the value is at or above this, and the previous one was not.'),
  decreasesToOrBelow: threshold.describe('When the value is at or below this, and the previous one was not.'),
  entersRange: range.describe('When the value is inside the range, and the previous one was not.'),
  leavesRange: range.describe('When the value is outside the range, and the previous one was not.'),
  changesTo: value.describe('When the value is this one, and the previous one was not.'),
  changesFrom: value.describe('When the previous value was this one, and the value is not.'),
  becomesTrue: yes.describe('When the value is true, and the previous one was not.'),
  becomesFalse: yes.describe('When the value is false, and the previous one was not.'),
  changes: z
    .union([yes, z.strictObject({ from: value, to: value })], {
      error: "Write true, or { from, to }. For one of the two, use 'changesFrom' or 'changesTo'.",
    })
    .describe('When the value differs from the previous one or, with from and to, makes just that change.'),
  increasesBy: amount.describe('When the value is at least this much above the previous one: 5, or "10%".'),
  decreasesBy: amount.describe('When the value is at least this much below the previous one: 5, or "10%".'),
  changesBy: amount.describe('When the value is at least this far from the previous one: 5, or "10%".'),
  firstSeen: yes.describe('On the first row of each object.'),
  everyEvent: yes.describe('On every row.'),
  noPresenceOfData: durationSchema.describe('Once, when an object has sent no row for this long.'),
});

export type Conditions = z.infer<typeof conditions>;
export type Range = z.infer<typeof range>;

const keys = z.strictObject({
  name: text.max(200).describe('The name of the rule, which its alerts carry.'),
  description: z.string().optional().describe('A note for people.'),
  table: text.optional().describe('The table whose new rows the rule watches, or the view whose finished windows.'),
  finishedAfter: durationSchema
    .optional()
    .describe("For a view: how long after a window's end, and its last change, it is finished. Default: 1m."),
  query: text.optional().describe('In place of a table: a KQL query, each of whose rows is an alert.'),
  every: durationSchema.optional().describe('How often the query runs. Default: 5m.'),
  where: text.optional().describe('A KQL condition. Other rows do not exist for this rule.'),
  splitColumn: z
    .union([text, z.array(text).min(1).max(MAX_SPLIT_COLUMNS)], {
      error: `Write a column, or a list of up to ${MAX_SPLIT_COLUMNS}.`,
    })
    .optional()
    .describe('The column that names the object, or a list of them. State is kept for each object.'),
  timeColumn: text.optional().describe('The datetime column that dates a row. Default: the time of ingestion.'),
  property: text.optional().describe('The value to watch: a column or a KQL expression.'),
  summarize: z
    .strictObject({
      function: z.enum(['average', 'minimum', 'maximum', 'sum', 'count']).describe('What to work out.'),
      window: durationSchema.describe('How far each summary looks back.'),
      step: durationSchema.optional().describe('How often there is a summary. Default: the window.'),
    })
    .optional()
    .describe("Tests a summary of each object's values in place of the values."),
  when: conditions.partial().optional().describe('The one condition of the rule.'),
  fireOnFirst: z.boolean().optional().describe("Lets an object's first value count as a change."),
  recoversAt: z
    .union([threshold, range.pick({ low: true, high: true })], {
      error: 'Write a number, a KQL expression or, for a range, { low, high }.',
    })
    .optional()
    .describe('Once true, the test stays true until the value is back at this level. A range has one for each end.'),
  andStays: durationSchema.optional().describe('Alerts once, when the test has been true for this long.'),
  everyNthTime: z
    .strictObject({
      n: z.int().min(1).max(1_000_000_000).describe('The occurrence that is passed on.'),
      within: durationSchema.optional().describe('Occurrences older than this no longer count.'),
    })
    .optional()
    .describe('Passes on the nth occurrence, and starts counting again.'),
  suppressFor: durationSchema.optional().describe("Drops an alert less than this after the object's last one."),
  repeatEvery: durationSchema.optional().describe('Alerts once, and then this often while the test stays true.'),
  notifyResolved: z.boolean().optional().describe('Sends a notice when the test is false again after an alert.'),
  expectedObjects: z
    .strictObject({
      query: text.describe('A KQL query whose result has the splitColumn.'),
      every: durationSchema.optional().describe('How often the query runs. Default: 1m.'),
    })
    .optional()
    .describe('For noPresenceOfData: objects to wait for even if they have never sent a row.'),
  expireAfter: durationSchema.optional().describe('Forgets an object that has sent no row for this long.'),
  maxObjects: z.int().min(1).max(MAX_OBJECTS).optional().describe('The most objects to follow. Default: 2,000,000.'),
  severity: z
    .union([text.max(40), z.int()], { error: 'Write a word of up to 40 letters, such as critical, or a whole number.' })
    .optional()
    .describe('How serious its alerts are, such as info, warning or critical. Alerts and actions carry it as text.'),
  subject: z.string().optional().describe('A template for the subject of an e-mail.'),
  headline: z.string().optional().describe('A template for the line above the message.'),
  message: z.string().optional().describe('A template: {Column}, @Column, {rule}, {object}, {value} or {time}.'),
  context: z.array(text).optional().describe('Columns to show beside the message.'),
  actions: z.array(text).optional().describe('The names of the actions that get the alerts.'),
});

export type RuleDefinition = z.infer<typeof keys>;

const TABLE_KEYS = [
  'finishedAfter',
  'where',
  'timeColumn',
  'summarize',
  'when',
  'fireOnFirst',
  'recoversAt',
  'andStays',
  'everyNthTime',
  'expectedObjects',
  'expireAfter',
] as const;

function* mistakesIn(rule: RuleDefinition): Generator<[key: keyof RuleDefinition, message: string]> {
  if (Array.isArray(rule.splitColumn) && new Set(rule.splitColumn).size < rule.splitColumn.length)
    yield ['splitColumn', 'A column is listed twice.'];
  if ((rule.table === undefined) === (rule.query === undefined)) {
    yield [rule.query === undefined ? 'name' : 'query', "A rule needs either 'table' or 'query'."];
  } else if (rule.query !== undefined) {
    for (const key of TABLE_KEYS) {
      if (rule[key] !== undefined) yield [key, `'${key}' is for rules on a table. A query rule tests in its query.`];
    }
    for (const key of ['repeatEvery', 'notifyResolved'] as const) {
      if (rule[key] && rule.splitColumn === undefined) yield [key, `On a query rule, '${key}' needs 'splitColumn'.`];
    }
  } else {
    if (rule.every !== undefined) yield ['every', "'every' is for query rules. A rule on a table sees each row."];
    const { length } = Object.values(rule.when ?? {}).filter((operand) => operand !== undefined);
    if (length === 0) {
      yield [rule.when ? 'when' : 'table', "A rule needs one condition under 'when', such as { isAbove: 80 }."];
    } else if (length > 1) {
      yield ['when', "A rule takes one condition. Use a range, or join the tests in 'property' and use 'isTrue'."];
    }
    if (rule.expectedObjects && (rule.when?.noPresenceOfData === undefined || rule.splitColumn === undefined)) {
      yield ['expectedObjects', "'expectedObjects' needs 'noPresenceOfData' and 'splitColumn'."];
    }
  }
}

/** Checks what can be checked without a database. Its output is valid as its input. */
export const ruleSchema = z.preprocess(
  spelledOut,
  keys.superRefine((rule, context) => {
    // A key that seems to be missing may be the one that is misspelt.
    if (context.issues.length > 0) return;
    for (const [key, message] of mistakesIn(rule)) context.addIssue({ code: 'custom', path: [key], message });
  }),
);
