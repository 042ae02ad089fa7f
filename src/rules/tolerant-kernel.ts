import { Selection } from '../columns/batch.js';
import { type Column, valueAt } from '../columns/column.js';
import { Vector } from '../columns/vector.js';
import { type ColumnKernel, compileColumn } from '../engine/codegen/kernels.js';
import type { Scalar } from '../engine/plan/scalar.js';

/** Like `compileColumn`, but a row on which the expression throws gets the missing value and costs no other row. */
export function compileTolerantly(scalar: Scalar, onError: (error: unknown) => void): ColumnKernel {
  const kernel = compileColumn(scalar);
  if (scalar.kind === 'column') return kernel;
  const rowByRow: ColumnKernel = (batch, run) => {
    const results = new Vector(scalar.type, batch.length);
    const selection = new Selection();
    const attempt = (...rows: number[]): Column | undefined => {
      try {
        return kernel(selection.of(batch, Int32Array.from(rows), rows.length), run);
      } catch {
        return undefined;
      }
    };
    // What fails with no row, as a subquery does, fails for every row, and each try may be costly.
    const dependsOnRow = attempt() !== undefined;
    for (let row = 0; row < batch.length; row++) {
      const result = dependsOnRow ? attempt(row) : undefined;
      if (result) results.set(row, valueAt(result, 0));
      else results.setNull(row);
    }
    return results;
  };
  return (batch, run) => {
    try {
      return kernel(batch, run);
    } catch (error) {
      onError(error);
      return rowByRow(batch, run);
    }
  };
}
