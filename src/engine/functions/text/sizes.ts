import { overLimit } from '../../../core/errors.js';
import { limits } from '../../../core/limits.js';
import { spend } from '../../plan/call-time.js';

export function checkStringLength(length: number): void {
  if (length > limits.stringLength) throw overLimit('The length of a string', limits.stringLength);
}

/** Refuses before it allocates. */
export function joined(parts: readonly string[], delimiter = ''): string {
  let length = -delimiter.length;
  for (const part of parts) length += part.length + delimiter.length;
  checkStringLength(length);
  return parts.join(delimiter);
}

const PARTS_PER_BLOCK = 4096;

/** Gathers a string of any number of parts, in memory that follows its length and not their number. */
export class TextBuilder {
  private text = '';
  private parts: string[] = [];
  private length = 0;

  add(part: string): this {
    spend();
    this.length += part.length;
    checkStringLength(this.length);
    if (this.parts.push(part) === PARTS_PER_BLOCK) {
      this.text += this.parts.join('');
      this.parts = [];
    }
    return this;
  }

  build(): string {
    return this.text + this.parts.join('');
  }
}
