import { overLimit } from '../../../core/errors.js';
import { limits } from '../../../core/limits.js';
import type { EvaluateOperator } from '../../../parser/ast.js';
import { cast } from '../../functions/cast.js';
import type { Plan } from '../../plan/plan.js';
import { literal, type Scalar } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { argumentsOf, columnArgument, countArgument } from './arguments.js';
import { Timeline } from './timeline.js';

/** How far ahead of its own bin a row counts, in a window of so many bins. */
function offsetsOf(bins: number): Scalar {
  if (bins > limits.arrayLength) throw overLimit('The number of bins in a window', limits.arrayLength);
  return literal(
    'dynamic',
    Array.from({ length: Math.max(1, bins) }, (_, offset) => BigInt(offset)),
  );
}

/** Puts each subject's rows together, in order of time. Its `owner` tells where they start, also among nulls. */
function bySubject(dimensions: string, order: string): string {
  return `extend owner = tostring(pack_array(subject ${dimensions})) | sort by owner asc, ${order} asc`;
}

export function bindRollingPercentile(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const [subject, percent, index, size, window, ...dimensions] = argumentsOf(
    operator,
    'Value, Percentile, Index, BinSize, BinsPerWindow [, Dimension ...]',
  );
  const timeline = new Timeline(binder, input, index);
  const bins = countArgument(binder, window, 1);
  const percentage = binder.constant(cast(binder.scalar(percent), 'real'));
  return timeline.report({
    subject,
    dimensions,
    binSize: timeline.length(size),
    values: { offsets: offsetsOf(bins), percentage: literal('real', percentage) },
    pipeline: (keys) => `Rows | where isnotnull(slot) | mv-expand offset = offsets to typeof(long)
      | summarize result = percentile(subject, percentage), own = countif(offset == 0) by slot = slot + offset ${keys}
      | where own > 0 | project-away own | sort by slot asc`,
    names: [`rolling_${bins}_percentile_${columnArgument(input, subject).name}_${percentage}`],
  });
}

export function bindSessionCount(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const [subject, time, start, end, size, lookback, ...dimensions] = argumentsOf(
    operator,
    'Id, Timeline, Start, End, Bin, LookBackWindow [, Dimension ...]',
  );
  const timeline = new Timeline(binder, input, time);
  return timeline.report({
    subject,
    dimensions,
    binSize: timeline.length(size),
    values: { start: timeline.point(start), end: timeline.point(end), lookback: timeline.length(lookback) },
    pipeline: (keys) => `Rows | where at between (start .. end) | ${bySubject(keys, 'at')}
      | extend opens = owner != prev(owner) or at - prev(at) >= lookback
      | summarize count_sessions = countif(opens) by slot ${keys} | sort by slot asc`,
  });
}

export function bindSlidingWindowCounts(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const [subject, time, from, to, lookback, size, ...dimensions] = argumentsOf(
    operator,
    'Id, Timeline, Start, End, LookbackWindow, Bin [, Dimension ...]',
  );
  const timeline = new Timeline(binder, input, time);
  const [start, end, binSize, window] = [
    timeline.point(from),
    timeline.point(to),
    timeline.length(size),
    timeline.length(lookback),
  ];
  const bins = Math.floor(Number(binder.constant(window)) / Number(binder.constant(binSize)));
  return timeline.report({
    subject,
    dimensions,
    binSize,
    origin: start,
    values: { start, end, offsets: offsetsOf(bins), lastSlot: timeline.slotOf(end, start, binSize) },
    pipeline: (keys) => `Rows | where at between (start .. end) | summarize rows = count() by subject, slot ${keys}
      | mv-expand offset = offsets to typeof(long) | where slot + offset <= lastSlot
      | summarize Count = sum(rows), Dcount = dcount(subject) by slot = slot + offset ${keys} | sort by slot asc`,
  });
}

export function bindActivityCounts(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const [subject, time, from, to, size, ...dimensions] = argumentsOf(
    operator,
    'Id, Timeline, Start, End, Step [, Dimension ...]',
  );
  const timeline = new Timeline(binder, input, time);
  const start = timeline.point(from);
  return timeline.report({
    subject,
    dimensions,
    binSize: timeline.length(size),
    origin: start,
    values: { start, end: timeline.point(to) },
    pipeline: (keys) => `Rows | where at between (start .. end) | summarize rows = count() by subject, slot ${keys}
      | ${bySubject(keys, 'slot')} | extend isNew = owner != prev(owner)
      | summarize ['count'] = sum(rows), dcount = count(), new_dcount = countif(isNew) by slot ${keys}
      | extend slice = tostring(pack_array(0 ${keys})) | sort by slice asc, slot asc
      | extend aggregated_dcount = row_cumsum(new_dcount, slice != prev(slice)) | project-away slice`,
  });
}

export function bindActiveUsersCount(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const [subject, time, from, to, lookback, period, periods, size, ...dimensions] = argumentsOf(
    operator,
    'Id, Timeline, Start, End, LookbackWindow, Period, ActivePeriodsCount, Bin [, Dimension ...]',
  );
  const timeline = new Timeline(binder, input, time);
  const start = timeline.point(from);
  return timeline.report({
    subject,
    dimensions,
    binSize: timeline.length(size),
    origin: start,
    values: {
      start,
      end: timeline.point(to),
      lookback: timeline.length(lookback),
      period: timeline.length(period),
      earlier: literal('long', BigInt(countArgument(binder, periods, 1) - 1)),
    },
    pipeline: (keys) => `Rows | where at between (start - lookback .. end)
      | summarize slot = max(slot) by subject, at = bin_at(at, period, start) ${keys} | ${bySubject(keys, 'at')}
      | where owner == prev(owner, earlier) and at - prev(at, earlier) < lookback and slot >= 0
      | summarize dcount = dcount(subject) by slot ${keys} | sort by slot asc`,
  });
}
