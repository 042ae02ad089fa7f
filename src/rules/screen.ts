// Most rows change nothing for any rule. So the rules of a group share one generated loop, which works out their
// verdicts, looks up the object's states, and calls a rule only for a row that is eventful for it.
import type { Batch } from '../columns/batch.js';
import { layoutOf } from '../columns/column.js';
import { type Code, js } from '../core/codegen.js';
import type { LoopEmitter } from '../engine/codegen/emitter.js';
import { createEmitter } from '../engine/codegen/kernels.js';
import { Meter } from '../engine/codegen/meter.js';
import type { Run } from '../engine/plan/run.js';
import { nodesOf, type Scalar } from '../engine/plan/scalar.js';
import { Verdict } from './conditions.js';
import type { Policy } from './policy.js';
import { type ObjectStates, State } from './states.js';
import type { TablePlan } from './table-plan.js';

/** V8 does not optimise a very long function. */
const RULES_PER_LOOP = 16;
/** In a set of eventful states, those for a true test start at this bit. */
const WHEN_TRUE = 16;

/** A rule that has a verdict on each row. */
export interface Screened {
  readonly plan: TablePlan;
  readonly state: ObjectStates;
  /** A `Verdict` for each row. It is asked only where the loop cannot work them out itself. */
  verdicts(batch: Batch, run: Run): Int32Array;
  takeRow(row: number, id: number, verdict: number): void;
}

/** `ids` has the object of each row. */
export type Screen = (batch: Batch, ids: Int32Array, run: Run) => void;

export function compileScreens(rules: readonly Screened[]): Screen[] {
  return Array.from({ length: Math.ceil(rules.length / RULES_PER_LOOP) }, (_, part) =>
    compileScreen(rules.slice(part * RULES_PER_LOOP, (part + 1) * RULES_PER_LOOP)),
  );
}

function compileScreen(rules: readonly Screened[]): Screen {
  const emitter = createEmitter();
  const { slots } = emitter;
  const verdicts = rules.map((rule) => emitVerdict(emitter, rule));
  emitter.line(js`const id = ids[row];`);
  rules.forEach((rule, place) => {
    const [states, verdict] = [emitter.freshName(), verdicts[place]];
    emitter.beforeLoop(js`const ${states} = ${slots.add(rule.state.states)}.values;`);
    // Arithmetic leaves the processor no branch to mispredict but the last.
    const bit = js`${states}[id] + ${WHEN_TRUE} * ((${verdict} === ${Verdict.passes}) | 0)`;
    emitter.line(
      js`if ((${eventfulStates(rule.plan.policy)} >> (${bit})) & 1) ${slots.add(rule)}.takeRow(row, id, ${verdict});`,
    );
  });
  return slots.compile(js`(batch, ids, run) => { ${emitter.loop(new Meter(rules))} }`);
}

function emitVerdict(emitter: LoopEmitter, rule: Screened): Code {
  const verdict = emitter.freshName();
  if (isSelfContained(rule.plan)) {
    const { value, isNull } = emitter.emit(rule.plan.verdict);
    emitter.line(js`const ${verdict} = ${isNull ? js`${isNull} ? ${Verdict.none} : ${value}` : value};`);
  } else {
    const all = emitter.freshName();
    emitter.beforeLoop(js`const ${all} = ${emitter.slots.add(rule)}.verdicts(batch, run);`);
    emitter.line(js`const ${verdict} = ${all}[row];`);
  }
  return verdict;
}

/** Whether its verdict reads only the row, and cannot throw: an error in a shared loop would cost the other rules. */
function isSelfContained({ property, previousType, verdict }: TablePlan): boolean {
  if (previousType || (property && property.kind !== 'column')) return false;
  return nodesOf([verdict]).every(isHarmless);
}

function isHarmless(part: Scalar): boolean {
  if (layoutOf[part.type] === 'coded') return part.type === 'string' && ['column', 'literal'].includes(part.kind);
  if (part.kind === 'inline') return !part.createMemory;
  return ['literal', 'column', 'compare', 'and', 'or', 'isNull', 'choice'].includes(part.kind);
}

/** A bit for each state in which a row can change something. */
function eventfulStates({ trigger, wait, repeatEvery }: Policy): number {
  // A row can bring a reminder due, so in a rule that has them every true test is eventful.
  const occursOnce = (trigger === 'edge' || wait !== undefined) && repeatEvery === undefined;
  let bits = 0;
  for (const state of Object.values(State)) {
    if (state !== State.ok) bits |= 1 << state;
    if (!occursOnce || state < State.active) bits |= 1 << (WHEN_TRUE + state);
  }
  return bits;
}
