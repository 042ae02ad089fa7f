import { type Code, js } from '../../core/codegen.js';
import { HASH_SEED, mixCode } from '../../values/packed/bytes.js';

export const startHashCode = js`let hash = ${HASH_SEED};`;

/**
 * `ColumnWriter.writeText` as code, which makes no call for a short text that the column has had before. The text runs
 * from `start` to `end`. Its whole words end at `tail` and are mixed into `hash`, and `word` is what lies at `tail`.
 * `shift` leads from a position in the input to the same byte of the known text, whose tag is its length.
 */
export function storeTextCode(writer: Code): Code {
  return js`
    const mask = ~(-1 << ((end - tail) << 3));
    ${mixCode(js`((word & mask) | ((end - tail) << 24))`)}
    const { dictionary, words } = ${writer}.vector;
    let code = 0;
    if (!dictionary.isSampling) {
      const { slots, starts, arena: { view: known } } = dictionary;
      const lastSlot = (slots.length - 2) | 0;
      let slot = (hash >>> Math.clz32(lastSlot)) & lastSlot;
      while (slots[slot] !== hash && slots[slot + 1] !== 0) slot = (slot + 2) & lastSlot;
      const shift = (starts[slots[slot + 1]] + 1 - start) | 0;
      if (known.getInt8((start + shift - 1) | 0) === ((end - start) | 0)) {
        let difference = (known.getInt32((tail + shift) | 0, true) ^ word) & mask;
        for (let at = start; at < tail; at = (at + 4) | 0)
          difference |= known.getInt32((at + shift) | 0, true) ^ view.getInt32(at, true);
        if (difference === 0) code = slots[slot + 1];
      }
    }
    if (code === 0) ${writer}.writeText(row, start, end, hash);
    else {
      words[row] = code;
      dictionary.countRepeat();
    }`;
}
