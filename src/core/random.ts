/** Gives a number in [0, 1). */
export type Random = () => number;

/** The generator is a Weyl sequence with this step, through a 32-bit avalanche mix. */
const STEP = 0x9e3779b9;

/** The same seed gives the same sequence, so that a replay or a recovery repeats `rand()`. */
export function seededRandom(seed: number): Random {
  let state = seed | 0;
  return () => {
    const high = mixed((state = (state + STEP) | 0));
    const low = mixed((state = (state + STEP) | 0));
    return (high * 2 ** 21 + (low >>> 11)) / 2 ** 53;
  };
}

function mixed(word: number): number {
  let bits = Math.imul(word ^ (word >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return (bits ^ (bits >>> 15)) >>> 0;
}
