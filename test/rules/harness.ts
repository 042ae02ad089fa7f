import { BatchBuilder } from '../../src/columns/builder.js';
import { seededRandom } from '../../src/core/random.js';
import { TICKS_PER_SECOND } from '../../src/core/types.js';
import { finish, INGESTION_TIME, storedFields } from '../../src/engine/plan/plan.js';
import { Run } from '../../src/engine/plan/run.js';
import { Feed } from '../../src/engine/plan/source.js';
import { resultsOf } from '../../src/engine/query.js';
import { statusIn } from '../../src/rules/roster.js';
import { RuleEngine } from '../../src/rules/rule-engine.js';
import { State } from '../../src/rules/states.js';
import { missingValue } from '../../src/values/value.js';
import { NOW } from '../support/kql.js';

export const seconds = (count) => BigInt(count) * TICKS_PER_SECOND;
export const date = (second) => NOW + seconds(second);
export const secondOf = (time) => Number((time - NOW) / TICKS_PER_SECOND);

export function schemaOf(text) {
  return text.split(', ').map((field) => ({ name: field.split(':')[0], type: field.split(':')[1] }));
}

const READINGS = 'Device:string, At:datetime, Level:long, Limit:long, Heat:real, Flow:real, Mode:string, Extra:dynamic';

function batchFrom(schema, rows) {
  const cell = (row, { name, type }) => {
    const value = row[name] ?? missingValue(type);
    if (typeof value !== 'number') return value;
    return type === 'datetime' ? date(value) : type === 'long' ? BigInt(value) : value;
  };
  return BatchBuilder.fromRows(
    schema,
    rows.map((row) => schema.map((field) => cell(row, field))),
  );
}

/** An engine with the tables Readings and Fleet, and a clock in whole seconds. Rules default to Readings by Device. */
export class Gateway {
  tables = new Map([
    ['Readings', new Feed(schemaOf(READINGS), true)],
    ['Fleet', new Feed(schemaOf('Device:string, Mode:string, Level:long'), false)],
  ]);
  alerts = [];
  errors = [];
  second = 0;
  /** How far the date has been stepped. */
  step = 0;

  constructor(rules = [], origin = 'here') {
    this.options = {
      catalog: { tables: this.tables, views: new Map(), functions: new Map() },
      origin,
      onError: (rule, error) => this.errors.push(`${rule}: ${error.message}`),
    };
    this.engine = new RuleEngine(this.options);
    this.setRules(rules);
  }

  get moment() {
    return { now: date(this.second + this.step), uptime: seconds(this.second) };
  }

  setRules(rules) {
    const complete = (rule) => ({
      name: 'r',
      ...(rule.query ? {} : { table: 'Readings', splitColumn: 'Device' }),
      ...rule,
    });
    return this.edit({ verb: 'replaceAll', definitions: rules.map(complete) });
  }

  edit(edit) {
    this.engine.checkEdit(edit);
    this.engine.edit(edit, this.moment);
    return this;
  }

  setFleet(rows) {
    const fleet = this.tables.get('Fleet');
    fleet.set(batchFrom(fleet.schema, rows));
  }

  /** One batch. A row is of device 'a' unless it says otherwise, and a number alone is its Level. */
  send(second, ...rows) {
    this.second = second;
    const whole = rows.map((row) => ({
      Device: 'a',
      [INGESTION_TIME.name]: second,
      ...(typeof row === 'object' && row ? row : { Level: row }),
    }));
    const batch = batchFrom(storedFields(this.tables.get('Readings')), whole);
    this.alerts.push(...this.engine.process('Readings', batch, this.moment, this.run()));
    return this;
  }

  /** Wakes at each deadline up to and at this second, as a runtime does. */
  wait(second) {
    const { engine } = this;
    for (
      let next = engine.nextDeadline();
      next !== undefined && next <= seconds(second);
      next = engine.nextDeadline()
    ) {
      this.second = Math.max(this.second, Number(next / TICKS_PER_SECOND));
      this.alerts.push(...engine.advance(this.moment));
      for (const { rule, query } of engine.dueQueries(this.moment)) {
        const [{ schema, rows }] = finish(resultsOf(query, this.run()));
        this.alerts.push(...engine.applyResult(rule, schema, rows, this.moment));
      }
    }
    this.second = second;
    return this;
  }

  restart() {
    const saved = this.engine.save();
    this.engine = new RuleEngine(this.options);
    this.engine.restore(saved);
    this.engine.setMoment(this.moment);
    return this;
  }

  /** Silences, unsilences or acknowledges now. `until` is a second. */
  operate(verb, { rule = 'r', object, until } = {}) {
    const operation = { verb, rule, object, until: until === undefined ? undefined : date(until) };
    this.engine.checkOperation(operation);
    this.alerts.push(...this.engine.operate(operation, this.moment));
    return this;
  }

  /** Whether the gateway hears Readings from now on. */
  hear(isHeard) {
    this.alerts.push(...this.engine.hear(new Map(isHeard ? [] : [['Readings', 'The disk is full.']]), this.moment));
    return this;
  }

  /** Each alert as `object@second`. */
  get seen() {
    return this.alerts.map(
      ({ object, time, state }) => `${object}@${secondOf(time)}${state === 'firing' ? '' : ' resolved'}`,
    );
  }

  run() {
    return new Run(this.moment.now, seededRandom(1));
  }
}

export function objectsOf(rules: RuleEngine, name: string) {
  const roster = rules.roster(name);
  return Array.from(roster.states).flatMap((state, id) => (state === State.absent ? [] : statusIn(roster, id)));
}
