import type { Dynamic } from '../../../values/value.js';
import { type Example, type FunctionRecord, scalar } from '../record.js';

/** Makes the functions of one grid that take a cell's token. `decode` gives nothing for a token that is not valid. */
export function cellFunctions<Cell>(usage: string, decode: (token: string) => Cell | undefined) {
  return (
    name: string,
    doc: string,
    example: Example,
    describe: (cell: Cell, token: string) => Dynamic,
  ): FunctionRecord =>
    scalar({
      name,
      usage,
      doc,
      examples: [example],
      params: ['string'],
      returns: 'dynamic',
      run(token) {
        const cell = decode(token);
        return cell === undefined ? null : describe(cell, token);
      },
    });
}
