/** docs/rules.md as plainly as it can be written: one rule, whole seconds, a record for each object, a tick a second. */

const inside = (value, { low, high, includeLow = true, includeHigh = true }) =>
  (includeLow ? value >= low : value > low) && (includeHigh ? value <= high : value < high);
const amount = (operand, previous) =>
  typeof operand === 'string' ? (Math.abs(previous) * Number.parseFloat(operand)) / 100 : operand;
const rises = (value, operand, previous) => value > previous && value - previous >= amount(operand, previous);
const falls = (value, operand, previous) => value < previous && previous - value >= amount(operand, previous);

const levels = {
  isAbove: (value, operand) => value > operand,
  isBelow: (value, operand) => value < operand,
  isAboveOrEqualTo: (value, operand) => value >= operand,
  isBelowOrEqualTo: (value, operand) => value <= operand,
  isEqualTo: (value, operand) => value === operand,
  isNotEqualTo: (value, operand) => value !== operand,
  isInsideRange: inside,
  isOutsideRange: (value, range) => !inside(value, range),
  isTrue: (value) => value,
  isFalse: (value) => !value,
  changes: (value, operand, previous) =>
    previous !== undefined &&
    (operand === true ? value !== previous : previous === operand.from && value === operand.to),
  increasesBy: rises,
  decreasesBy: falls,
  changesBy: (...terms) => rises(...terms) || falls(...terms),
  everyEvent: () => true,
};
const edges = {
  increasesAbove: levels.isAbove,
  decreasesBelow: levels.isBelow,
  increasesToOrAbove: levels.isAboveOrEqualTo,
  decreasesToOrBelow: levels.isBelowOrEqualTo,
  entersRange: levels.isInsideRange,
  leavesRange: levels.isOutsideRange,
  changesTo: levels.isEqualTo,
  changesFrom: levels.isNotEqualTo,
  becomesTrue: levels.isTrue,
  becomesFalse: levels.isFalse,
  firstSeen: levels.everyEvent,
};
export const conditionNames = [...Object.keys(levels), ...Object.keys(edges), 'noPresenceOfData'];

const total = (values) => values.reduce((left, right) => left + right, 0);
const summaries = {
  average: (values) => total(values) / values.length,
  minimum: (values) => Math.min(...values),
  maximum: (values) => Math.max(...values),
  sum: total,
  count: (values) => values.length,
};
const span = (text) => (text === undefined ? undefined : Number.parseInt(text, 10));

const waitOf = ({ when, andStays }) => (span(when.noPresenceOfData) ?? 0) + (span(andStays) ?? 0);

/** An object's `time` is its own clock, which is its dates plus `shift`, and so never goes back. */
export class Model {
  objects = new Map();
  alerts = [];
  lateRows = 0;
  /** The second at which each ends, by object. The rule's has the key `undefined`. */
  silences = new Map();

  constructor(rule) {
    this.adopt(rule);
  }

  adopt(rule) {
    this.rule = rule;
    [[this.condition, this.operand]] = Object.entries(rule.when);
    this.isAbsence = this.condition === 'noPresenceOfData';
    this.hasAlarms = this.condition !== 'everyEvent' && this.condition !== 'firstSeen';
  }

  row(now, row) {
    const { rule } = this;
    this.now = now;
    if (rule.where && row.Mode === 'off') return;
    const dated = rule.timeColumn && row.At <= now + 300 && row.At > -(10 ** 9) ? row.At : now;
    const object = this.objects.get(row.Device) ?? { name: row.Device, hits: [], samples: [], pane: 0, shift: 0 };
    this.objects.set(row.Device, object);
    object.heardAt = now;
    if (this.isAbsence) {
      this.test({ ...object, row }, false, now);
      Object.assign(object, { isTrue: false, alarm: undefined, remindAt: undefined, waitUntil: now + waitOf(rule) });
    }
    const isSetBack = dated < object.newest && this.isSetBack(object, dated);
    if (dated < object.newest && !isSetBack) {
      this.lateRows++;
      return;
    }
    if (isSetBack && !this.isAbsence) object.shift = this.clockOf(object) - dated;
    const time = this.isAbsence ? now : dated + object.shift;
    const first = object.time === undefined ? time : Math.min(time, this.clockOf(object));
    for (let passed = first; passed <= time; passed++) this.timers(object, passed, passed < time);
    Object.assign(object, { newest: dated, seenAt: now, time, row, late: undefined });
    if (isSetBack && rule.summarize) object.windowEnd = this.endOfStep(object, time);
    const value = this.valueOf(row);
    if (this.isAbsence || value === null) return;
    if (rule.summarize) this.sample(object, value, time);
    else this.judge(object, value, time);
  }

  isSetBack(object, dated) {
    const { late } = object;
    const hasLasted = late && this.now - late.since >= 2;
    if (hasLasted && dated > late.newest) return true;
    if (!late || (hasLasted && dated < late.newest)) object.late = { since: this.now, newest: dated };
    else late.newest = Math.max(late.newest, dated);
    return false;
  }

  /** Call after each second's rows. */
  tick(now) {
    this.now = now;
    for (const object of this.objects.values()) {
      const time = this.clockOf(object);
      this.timers(object, time, true);
      if (object.alarm === 'held' && !this.isSilenced(object.name)) this.alert(object, time);
    }
    this.expire(now);
    if (this.outage?.isOwed) this.reportOutage();
  }

  expire(now) {
    for (const object of this.objects.values()) {
      const isBusy = object.waitUntil !== undefined || object.isOpen || object.alarm === 'held' || this.owes(object);
      if (now - object.heardAt >= span(this.rule.expireAfter) && !isBusy) this.objects.delete(object.name);
    }
  }

  acknowledge(name) {
    const object = this.objects.get(name);
    if (!object?.alarm || !this.hasAlarms) return false;
    Object.assign(object, { alarm: 'acknowledged', remindAt: undefined });
    return true;
  }

  hear(now, isHeard) {
    this.now = now;
    if (!isHeard) this.outage ??= { since: now };
    if (!isHeard || !this.outage) return;
    if (this.outage.isReported && this.rule.notifyResolved) this.alerts.push(`~ ${now} resolved`);
    this.discountOutage();
    this.outage = undefined;
    this.heardAgainAt = now;
  }

  discountOutage() {
    for (const object of this.isAbsence ? this.objects.values() : []) {
      if (object.waitUntil === undefined) continue;
      object.waitUntil += this.now - Math.max(this.outage.since, object.waitUntil - waitOf(this.rule));
    }
    this.outage.since = this.now;
  }

  /** The condition's name, the property, the summary and the choice of rows stay as they are. */
  edit(now, rule) {
    const [old, oldOperand] = [this.rule, this.operand];
    this.now = now;
    if (JSON.stringify(old) === JSON.stringify(rule)) return;
    if (this.outage) this.discountOutage();
    this.adopt(rule);
    for (const object of this.objects.values()) {
      const time = this.clockOf(object);
      if (object.waitUntil !== undefined)
        object.waitUntil = Math.max(time, object.waitUntil - waitOf(old) + waitOf(rule));
      const remindedAt = object.remindAt === undefined ? time : object.remindAt - span(old.repeatEvery);
      const isReminded = rule.repeatEvery && object.alarm && object.alarm !== 'acknowledged';
      object.remindAt = isReminded ? Math.max(time, remindedAt + span(rule.repeatEvery)) : undefined;
      if (!old.suppressFor) object.lastAlert = undefined;
      object.hits = object.hits.slice(Math.max(0, object.hits.length - ((rule.everyNthTime?.n ?? 1) - 1)));
      const isUnsent = object.waitUntil !== undefined || object.alarm === 'held';
      const value = this.valueOf(object.row);
      if (
        isUnsent &&
        /Above|Below/.test(this.condition) &&
        !rule.summarize &&
        oldOperand !== this.operand &&
        value !== null
      ) {
        if (this.verdict(object, value) === false) this.test(object, false, time);
      }
    }
  }

  clockOf(object) {
    return this.isAbsence ? this.now : object.time + this.now - object.seenAt;
  }

  valueOf(row) {
    if (this.rule.property === 'Mode') return row.Mode;
    if (this.rule.property === 'Flow') return Number.isNaN(row.Flow) ? null : row.Flow;
    return this.rule.property === 'Level' || row.Level === null ? row.Level : row.Level > 2;
  }

  timers(object, time, includesTimers) {
    if (object.isOpen && object.windowEnd <= time) this.closeWindow(object);
    if (includesTimers && object.waitUntil <= time) {
      if (this.isAbsence && this.outage) return this.reportOutage();
      const at = object.waitUntil;
      object.waitUntil = undefined;
      this.occur(object, at);
    } else if (includesTimers && object.remindAt <= time) this.alert(object, object.remindAt);
  }

  reportOutage() {
    const { outage } = this;
    if (!outage || outage.isReported) return;
    outage.isOwed = this.isSilenced(undefined);
    outage.isReported = !outage.isOwed;
    if (outage.isReported) this.alerts.push(`~ ${this.now} firing`);
  }

  endOfStep(object, time) {
    const step = span(this.rule.summarize.step);
    return (Math.floor((time - object.shift) / step) + 1) * step + object.shift;
  }

  sample(object, value, time) {
    if (!object.isOpen) object.windowEnd = Math.max(object.windowEnd ?? -Infinity, this.endOfStep(object, time));
    if (object.isIdle) object.windowEnd = this.endOfStep(object, time);
    Object.assign(object, { isOpen: true, isIdle: false });
    object.samples.push({ value, pane: object.pane });
  }

  closeWindow(object) {
    const { function: name, window, step } = this.rule.summarize;
    const within = (pane) => object.samples.filter((sample) => sample.pane > pane - span(window) / span(step));
    const end = object.windowEnd;
    const values = within(object.pane++).map((sample) => sample.value);
    object.windowEnd += span(step);
    object.isOpen = (name === 'count' ? values : within(object.pane)).length > 0;
    object.summary = summaries[name](values);
    const wentUnheard = this.outage || this.heardAgainAt > this.now - span(window);
    object.isIdle = Boolean(wentUnheard) && name === 'count' && !object.isOpen;
    object.isOpen ||= object.isIdle;
    if (!wentUnheard || (name !== 'count' && name !== 'sum')) return this.judge(object, object.summary, end);
    if (!/^changes$|By$/.test(this.condition) && this.verdict(object, object.summary) !== true) return;
    if (this.condition.includes('Above')) this.test(object, true, end);
    else if (!object.alarm) this.reportOutage();
  }

  /** Undefined between the threshold and `recoversAt`. */
  verdict(object, value) {
    const { condition, rule } = this;
    const { recoversAt } = rule;
    const operand = this.operand === 'Limit' ? object.row.Limit : this.operand;
    if ((levels[condition] ?? edges[condition])(value, operand, object.previous)) return true;
    if (recoversAt === undefined) return false;
    let isInBand = condition.includes('Above') ? value > recoversAt : value < recoversAt;
    if (/Inside|enters/.test(condition)) isInBand = value > recoversAt.low && value < recoversAt.high;
    if (/Outside|leaves/.test(condition)) isInBand = !inside(value, recoversAt);
    return isInBand ? undefined : false;
  }

  judge(object, value, time) {
    const isFirstAChange = this.operand === true && this.condition === 'changes' && this.rule.fireOnFirst;
    const isTrue = (isFirstAChange && object.previous === undefined) || this.verdict(object, value);
    object.previous = value;
    if (isTrue !== undefined || object.isTrue === undefined) this.test(object, isTrue === true, time);
  }

  test(object, isTrue, time) {
    const { condition, rule } = this;
    const was = object.isTrue;
    object.isTrue = isTrue;
    if (!isTrue) {
      if (this.owes(object)) this.emit(object, time, 'resolved');
      Object.assign(object, { waitUntil: undefined, remindAt: undefined, alarm: undefined });
    } else if (rule.andStays) {
      if (!was) object.waitUntil = time + span(rule.andStays);
    } else if (condition in levels) {
      if ((object.remindAt ?? object.waitUntil) === undefined && object.alarm !== 'acknowledged')
        this.occur(object, time);
    } else if (was === false || (was === undefined && (rule.fireOnFirst || condition === 'firstSeen'))) {
      this.occur(object, time);
    }
  }

  occur(object, time) {
    const { n = 1, within } = this.rule.everyNthTime ?? {};
    object.hits = [...object.hits, time].filter((hit) => !(time - hit > span(within)));
    if (object.hits.length < n) return;
    object.hits = [];
    this.alert(object, time);
  }

  alert(object, time) {
    const { repeatEvery, suppressFor } = this.rule;
    if (repeatEvery) object.remindAt = time + span(repeatEvery);
    const isSuppressed = time - object.lastAlert < span(suppressFor);
    if (isSuppressed || this.isSilenced(object.name)) {
      if (object.alarm !== 'sent') object.alarm = !isSuppressed && this.hasAlarms ? 'held' : 'dropped';
      return;
    }
    Object.assign(object, { lastAlert: time, alarm: 'sent' });
    this.emit(object, time, 'firing');
  }

  isSilenced(name) {
    return this.now < this.silences.get(undefined) || this.now < this.silences.get(name);
  }

  owes({ alarm }) {
    return this.rule.notifyResolved && (alarm === 'sent' || alarm === 'acknowledged');
  }

  emit({ name, row, summary, shift }, time, state) {
    const value = this.rule.summarize ? summary : this.valueOf(row);
    this.alerts.push(`${name} ${time - shift} ${state} ${value} ${row.Heat}`);
  }
}
