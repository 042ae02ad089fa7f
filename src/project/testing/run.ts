import { rowsOf } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { VirtualClock } from '../../core/clock.js';
import { EdgehouseError, invalid, overLimit, unknownName } from '../../core/errors.js';
import type { Ticks } from '../../core/types.js';
import type { Misfit } from '../../formats/decoder.js';
import { createObjectDecoder } from '../../formats/objects.js';
import { OfflineReferences } from '../../references/offline.js';
import type { Alert } from '../../rules/alert.js';
import { ticksOf } from '../../rules/duration.js';
import type { Engine } from '../../runtime/engine.js';
import { writableTable } from '../../runtime/inlet.js';
import type { KeyPath } from '../../settings/mistakes.js';
import { inletOptionsIn } from '../../sources/settings.js';
import { formatIsoDatetime, parseDatetime } from '../../values/datetime.js';
import { toDynamic } from '../../values/dynamic.js';
import { fromNative } from '../../values/native.js';
import { parseTimespan } from '../../values/timespan.js';
import { type Bag, type Dynamic, Tagged } from '../../values/value.js';
import { applyRules } from '../apply.js';
import type { ProjectCheck } from '../check.js';
import type { Project } from '../load.js';
import { openOffline } from '../offline.js';
import { ALERT_KEYS, type ExpectedAlert, type TestCase, type TestStep } from './cases.js';
import { difference } from './difference.js';

export interface TestOptions {
  readonly checks?: readonly ProjectCheck[];
}

/** Fixed, so that a test gives the same result on any day. */
const DEFAULT_START = '2030-01-01T00:00:00Z';
const MAX_UNCHECKED_ALERTS = 100_000;

/** Runs one case on an engine of its own. Gives why it failed, if it did. Throws if the project cannot load. */
export async function runTest(
  project: Project,
  test: TestCase,
  options: TestOptions = {},
): Promise<string | undefined> {
  const start = parseDatetime(test.start ?? DEFAULT_START);
  if (start === null) {
    return test.file.errorAt(['tests', test.index, 'start'], `'start' is a date and time, such as ${DEFAULT_START}.`)
      .message;
  }
  const clock = new VirtualClock(start);
  const troubles: string[] = [];
  const log = (level: string, message: string): void => void (level !== 'info' && troubles.push(message));
  const engine = await openOffline(project, { clock, log, checks: options.checks });
  try {
    // A table that the test fills itself needs no file or server.
    const references = project.config.references?.filter(
      ({ table }) => !test.steps.some((step) => step.table === table),
    );
    const loaded = new OfflineReferences(engine, { ...project, config: { ...project.config, references } }, []);
    await loaded.load();
    applyRules(engine, project);
    troubles.length = 0;
    const failure = await new Run(project, test, engine, clock, loaded).failure();
    return failure && [failure, ...troubles.map((message) => `Logged: ${message}`)].join('\n');
  } finally {
    await engine.close();
  }
}

class Run {
  private readonly start: Ticks;
  /** Those since the last step that checked them. */
  private readonly alerts: Alert[] = [];
  private isOverflowing = false;
  /** The key that an error is blamed on. */
  private path: KeyPath = [];

  constructor(
    private readonly project: Project,
    private readonly test: TestCase,
    private readonly engine: Engine,
    private readonly clock: VirtualClock,
    private readonly references: OfflineReferences,
  ) {
    this.start = clock.now();
    engine.events.on('alerts', (alerts) => {
      this.isOverflowing ||= this.alerts.length + alerts.length > MAX_UNCHECKED_ALERTS;
      if (!this.isOverflowing) this.alerts.push(...alerts);
    });
  }

  async failure(): Promise<string | undefined> {
    const { file, index, steps } = this.test;
    for (const [place, step] of steps.entries()) {
      try {
        await this.take(step);
      } catch (error) {
        if (!(error instanceof EdgehouseError)) throw error;
        return file.errorAt(['tests', index, 'steps', place, ...this.path], error).message;
      }
    }
    return undefined;
  }

  /** Rows come before the timers of their instant, and those before any expectation. */
  private async take(step: TestStep): Promise<void> {
    const { at, advance, table, rows = [], source, topic, message, alerts, query, result = [] } = step;
    const { engine, clock } = this;
    if (at !== undefined) await this.doing('at', () => this.travel(this.timeOf(at)));
    if (advance !== undefined) await this.doing('advance', () => this.travel(clock.now() + ticksOf(advance)));
    if (table !== undefined) await this.doing('rows', () => ingestRows(engine, table, rows));
    if (source !== undefined) await this.doing('source', () => this.send(source, topic, message));
    if (alerts || query !== undefined) clock.advance(0n);
    if (alerts) await this.doing('alerts', () => this.expectAlerts(alerts));
    if (query !== undefined) await this.doing('query', () => this.expectResult(query, result));
  }

  private async doing(key: keyof TestStep, work: () => unknown): Promise<void> {
    this.path = [key];
    await work();
  }

  private timeOf(text: string): Ticks {
    const offset = Number.isNaN(Number(text)) ? parseTimespan(text) : null;
    const time = offset === null ? parseDatetime(text) : this.start + offset;
    if (time !== null) return time;
    throw invalid(`'${text}' is neither a date and time nor a duration since the start, such as 5m.`);
  }

  private async travel(time: Ticks): Promise<void> {
    const { clock, references } = this;
    if (time < clock.now()) {
      throw invalid(
        `The clock is at ${formatIsoDatetime(clock.now())} and cannot go back. 'start' sets where it begins.`,
      );
    }
    while (references.isDueBy(time)) {
      clock.approach(references.nextChange ?? time);
      await references.refresh();
    }
    clock.approach(time);
  }

  private send(name: string, topic: string | undefined, message: unknown): void {
    const { sources = [] } = this.project.config;
    const names = sources.map((each) => each.name);
    const source = sources[names.indexOf(name)];
    if (!source) throw unknownName('source', name, names);
    const { engine } = this;
    const inlet = engine.inlet(inletOptionsIn(this.project.connectors.sources, source));
    engine.accept(inlet, { payload: payloadOf(message), topic });
    engine.intake.drain();
  }

  private expectAlerts(expected: readonly ExpectedAlert[]): void {
    if (this.isOverflowing) throw overLimit('The number of alerts between two checks', MAX_UNCHECKED_ALERTS);
    const names = this.project.rules.map(({ definition }) => definition.name);
    const wanted = expected.map((alert) => {
      if (alert.rule !== undefined && !names.includes(alert.rule)) throw unknownName('rule', alert.rule, names);
      const bag = new Map(fromNative(alert) as Bag);
      return alert.time === undefined ? bag : bag.set('time', new Tagged('datetime', this.timeOf(alert.time)));
    });
    const actual = this.alerts.splice(0).map(bagOf);
    expectSame('The alerts differ', difference(wanted, actual, ['rule', 'object', 'time', 'value']));
  }

  private async expectResult(text: string, expected: readonly Record<string, unknown>[]): Promise<void> {
    const [{ schema, rows }] = await this.engine.query({ text });
    const names = schema.map(({ name }) => name);
    this.path = ['result'];
    for (const key of expected.flatMap(Object.keys)) if (!names.includes(key)) throw unknownName('column', key, names);
    const actual = rowsOf(rows, schema).map(
      (row) => new Map(schema.map(({ name, type }, index) => [name, toDynamic(row[index], type)])),
    );
    expectSame('The result differs', difference(fromNative(expected) as Bag[], actual, names));
  }
}

function bagOf(alert: Alert): Bag {
  const members = ALERT_KEYS.map((key) => [key, alert[key] ?? null] as const);
  return new Map<string, Dynamic>(members).set('time', new Tagged('datetime', alert.time));
}

function expectSame(what: string, lines: readonly string[]): void {
  if (lines.length > 0) throw invalid([`${what} (- expected, + actual):`, ...lines].join('\n'));
}

/** Stores a test's rows as one batch. A slip in them fails the test, where a gateway would store a null. */
function ingestRows(engine: Engine, table: string, rows: readonly Record<string, unknown>[]): void {
  const { schema } = writableTable(engine.database, table);
  const names = schema.map(({ name }) => name);
  for (const key of rows.flatMap(Object.keys)) if (!names.includes(key)) throw unknownName('column', key, names);
  const batch = new BatchBuilder(schema);
  const onMisfit = ({ reason }: Misfit): never => {
    throw invalid(reason);
  };
  // Whoever writes `{}` in a test means a row of nulls.
  const records = rows.map((row) => ({ [names[0]]: null, ...row }));
  createObjectDecoder(schema, { onMisfit }).decode(records, batch);
  engine.ingest(table, batch);
}

/** Text is sent as it stands, `!!binary` as its bytes, and anything else as JSON. */
function payloadOf(message: unknown): Uint8Array {
  if (message instanceof Uint8Array) return message;
  return new TextEncoder().encode(typeof message === 'string' ? message : JSON.stringify(message));
}
