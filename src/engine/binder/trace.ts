import type { Expression, Operator } from '../../parser/ast.js';
import type { Plan } from '../plan/plan.js';

/** What the binder made of one source or operator. */
export interface Step {
  readonly node: Expression | Operator;
  readonly input?: Plan;
  readonly plan: Plan;
  /** The steps inside it: a function's body, the other side of a join, a subquery. */
  readonly inner: readonly Step[];
}

/** Notes the steps as they are bound, since a plan does not know the text that it came from. */
export class Trace {
  steps: Step[] = [];

  note(node: Step['node'], input: Plan | undefined, bind: () => Plan): Plan {
    const outer = this.steps;
    const inner: Step[] = (this.steps = []);
    try {
      const plan = bind();
      outer.push({ node, input, plan, inner });
      return plan;
    } finally {
      this.steps = outer;
    }
  }
}
