import type { Schema } from '../../../core/types.js';
import { quoteName, quoteString } from '../../../parser/quote.js';
import type { RuleDefinition } from '../../../rules/definition.js';

const MOST_POINTS = 1000;

/** The text is read as the column's type, since a name does not spell every value as `tostring` does. */
function keyTest(column: string, columns: Schema, value: string): string {
  const type = columns.find(({ name }) => name === column)?.type ?? 'dynamic';
  const [name, text] = [quoteName(column), quoteString(value)];
  if (value === '') return `isempty(${name})`;
  return type === 'dynamic' ? `tostring(${name}) == ${text}` : `${name} == to${type}(${text})`;
}

function objectTest(splits: readonly string[], columns: Schema, object: string): string {
  const parts = splits.length === 1 ? [object] : object.split('/');
  if (parts.length === splits.length)
    return splits.map((column, place) => keyTest(column, columns, parts[place])).join(' and ');
  // A value holds a slash, as a topic does, so the name cannot be taken apart.
  return `strcat(${splits.map(quoteName).join(', "/", ')}) == ${quoteString(object)}`;
}

/** The stretch of time to draw: mostly before an instant or, without one, up to the object's newest row. */
export interface Period {
  readonly milliseconds: number;
  readonly at?: string;
}

/** The rule's own KQL ends its line wherever it is put, since it may end in a comment. */
export function valuesQuery(definition: RuleDefinition, columns: Schema, object: string): string {
  const { table = '', where, splitColumn, timeColumn, property = 'int(1)' } = definition;
  const value = columns.some(({ name }) => name === property) ? quoteName(property) : property;
  return [
    quoteName(table),
    where && `where ${where}`,
    splitColumn && `where ${objectTest([splitColumn].flat(), columns, object)}`,
    `project Time = ${timeColumn ? quoteName(timeColumn) : 'ingestion_time()'}, Value = ${value}`,
  ]
    .filter(Boolean)
    .join('\n| ');
}

function endOf({ milliseconds, at }: Period): string | undefined {
  return at && `todatetime(${quoteString(at)}) + ${milliseconds / 4}ms`;
}

/**
 * What the rule tested: each window's summary, dated at its end. A step's rows are summed up once, and then count towards
 * each window that holds the step. A count also reports its first empty window.
 */
function summaries({ function: summary, window, step = window }: NonNullable<RuleDefinition['summarize']>): string {
  const { part, whole } = {
    average: { part: ', Part = sum(todouble(Value))', whole: 'sum(Part) / sum(Rows)' },
    sum: { part: ', Part = sum(todouble(Value))', whole: 'sum(Part)' },
    minimum: { part: ', Part = min(todouble(Value))', whole: 'min(Part)' },
    maximum: { part: ', Part = max(todouble(Value))', whole: 'max(Part)' },
    count: { part: '', whole: 'sumif(Rows, Place <= Steps)' },
  }[summary];
  return `let Window = totimespan(${quoteString(window)});
let Step = totimespan(${quoteString(step)});
let Steps = tolong(Window / Step);
Values
| where Time between (From - Window - Step .. To) and isnotnull(Value)
| summarize Rows = count()${part} by Start = bin(Time, Step)
| mv-expand Place = range(1, Steps${summary === 'count' ? ' + 1' : ''}) to typeof(long)
| summarize Value = ${whole} by Time = Start + Place * Step
| where Time between (From .. min_of(To, now()))`;
}

/** One object's values in a period, newest first. Numbers are thinned to each moment's lowest and highest, so no peak is lost. */
export function historyQuery(definition: RuleDefinition, values: string, period: Period, isNumeric: boolean): string {
  const { summarize } = definition;
  // A device whose clock is far ahead must not take the chart with it.
  const newest = 'toscalar(Values | where Time < now() + 5m | summarize max(Time))';
  const tail = summarize ? ` + totimespan(${quoteString(summarize.window)})` : '';
  const start = `let Values = ${values}
;
let To = ${endOf(period) ?? newest + tail};
let From = To - ${period.milliseconds}ms;
${summarize ? summaries(summarize) : 'Values\n| where Time between (From .. To) and isnotnull(Value)'}`;
  if (!isNumeric) {
    return `${start}
| sort by Time asc
| where row_number() == 1 or tostring(Value) != prev(tostring(Value))
| top ${MOST_POINTS} by Time`;
  }
  return `${start}
| project Time, Value = todouble(Value)
| summarize (Low, Lowest) = arg_min(Value, Time), (High, Highest) = arg_max(Value, Time) by bin(Time, ${period.milliseconds / (MOST_POINTS / 2)}ms)
| mv-expand Side = range(0, 1) to typeof(long)
| project Time = iff(Side == 0, Lowest, Highest), Value = iff(Side == 0, Low, High)
| distinct Time, Value
| sort by Time`;
}

export function alertTimesQuery(rule: string, object: string, period: Period): string {
  const end = endOf(period);
  const test = `rule == ${quoteString(rule)} and object == ${quoteString(object)} and state == "firing"`;
  return `Alerts | where ${test}${end ? ` and ['time'] <= ${end}` : ''} | summarize Time = max(['time']) by bin(['time'], ${period.milliseconds / MOST_POINTS}ms) | top ${MOST_POINTS} by Time | project Time`;
}
