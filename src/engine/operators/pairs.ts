import type { Batch, Picked } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';

/** Left and right rows side by side, and then the left's hidden column. */
export class Pairs implements Batch {
  length = 0;
  private left: Batch = this;
  private right: Batch = this;

  constructor(
    private readonly leftWidth: number,
    private readonly rightWidth: number,
  ) {}

  of(left: Batch, right: Batch): this {
    this.left = left;
    this.right = right;
    this.length = right.length;
    return this;
  }

  column(index: number): Column {
    if (index < this.leftWidth) return this.left.column(index);
    const rightIndex = index - this.leftWidth;
    return rightIndex < this.rightWidth ? this.right.column(rightIndex) : this.left.column(this.leftWidth);
  }

  picked(index: number): Picked | undefined {
    if (index < this.leftWidth) return this.left.picked?.(index);
    const rightIndex = index - this.leftWidth;
    return rightIndex < this.rightWidth ? this.right.picked?.(rightIndex) : undefined;
  }
}
