/** Finds where Kusto's typing drops a fraction that the writer probably wants. The answer stays Kusto's. */
import type { Span } from '../../core/errors.js';
import { isInteger, type ScalarType } from '../../core/types.js';
import type { Expression } from '../../parser/ast.js';

const ARITHMETIC = ['+', '-', '*', '/', '%'];
const CHOICES = ['iff', 'iif', 'case'];
const EXPECTS_FRACTION = ['todouble', 'toreal', 'round', 'ceiling'];
const LONGEST_QUOTE = 40;

function quoted({ span: { source, start, end } }: Expression): string {
  return end - start > LONGEST_QUOTE ? '...' : source.text.slice(start, end);
}

/** The parts whose values become the expression's own. */
function operandsOf(expression: Expression): Expression[] {
  if (expression.kind === 'binary')
    return ARITHMETIC.includes(expression.operator) ? [expression.left, expression.right] : [];
  if (expression.kind !== 'call') return [];
  const args = expression.arguments.map((argument) => argument.expression);
  if (CHOICES.includes(expression.name.text))
    return args.filter((_, index) => index % 2 === 1 || index === args.length - 1);
  return EXPECTS_FRACTION.includes(expression.name.text) ? args.slice(0, 1) : [];
}

/** Is told the type of each expression, after those of its parts. */
export class FractionWatch {
  private readonly types = new Map<Expression, ScalarType>();

  constructor(private readonly onCaution: (reason: string, span: Span) => void) {}

  see(expression: Expression, type: ScalarType): void {
    this.types.set(expression, type);
    const expectsFraction =
      type === 'real' || (expression.kind === 'call' && EXPECTS_FRACTION.includes(expression.name.text));
    for (const operand of operandsOf(expression)) {
      const operandType = this.types.get(operand) ?? type;
      if (operandType === 'dynamic' && isInteger(type)) {
        const reason = 'Beside a whole number, this dynamic value is read as a whole number, so 20.5 becomes 20.';
        this.onCaution(
          `${reason} Write todouble(${quoted(operand)}) to keep the fraction, or tolong() to drop it.`,
          operand.span,
        );
      } else if (expectsFraction && isInteger(operandType) && operand.kind === 'binary' && operand.operator === '/') {
        const reason = 'Both sides of this division are whole numbers, so 7 / 2 is 3.';
        this.onCaution(
          `${reason} Divide todouble(${quoted(operand.left)}) to keep the fraction, or put tolong() around the division.`,
          operand.span,
        );
      }
    }
  }
}
