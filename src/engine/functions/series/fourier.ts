import { spend } from '../../plan/call-time.js';
/** Complex numbers, as two arrays of one length. */
export interface Complex {
  readonly real: Float64Array;
  readonly imag: Float64Array;
}

function zeros(length: number): Complex {
  return { real: new Float64Array(length), imag: new Float64Array(length) };
}

function onUnitCircle(length: number, angleAt: (index: number) => number): Complex {
  const points = zeros(length);
  for (let index = 0; index < length; index++) {
    spend();
    const angle = angleAt(index);
    points.real[index] = Math.cos(angle);
    points.imag[index] = Math.sin(angle);
  }
  return points;
}

/** Element by element over the shorter side, and padded with zeros to `length`. */
function product(left: Complex, right: Complex, length: number): Complex {
  const result = zeros(length);
  for (let index = Math.min(left.real.length, right.real.length) - 1; index >= 0; index--) {
    result.real[index] = left.real[index] * right.real[index] - left.imag[index] * right.imag[index];
    result.imag[index] = left.real[index] * right.imag[index] + left.imag[index] * right.real[index];
  }
  return result;
}

function bitReversed({ real, imag }: Complex): Complex {
  const result = zeros(real.length);
  for (let index = 0, reversed = 0; index < real.length; index++) {
    result.real[reversed] = real[index];
    result.imag[reversed] = imag[index];
    let bit = real.length >> 1;
    for (; reversed & bit; bit >>= 1) reversed ^= bit;
    reversed |= bit;
  }
  return result;
}

/** Cooley and Tukey's transform, for a length that is a power of two. */
function radixTwo(input: Complex): Complex {
  const { real, imag } = bitReversed(input);
  const { length } = real;
  const turns = onUnitCircle(length >> 1, (index) => (-2 * Math.PI * index) / length);
  for (let half = 1, stride = length >> 1; half < length; half *= 2, stride >>= 1) {
    spend(length);
    for (let start = 0; start < length; start += 2 * half) {
      for (let low = start, turn = 0; low < start + half; low++, turn += stride) {
        const high = low + half;
        const turnedReal = real[high] * turns.real[turn] - imag[high] * turns.imag[turn];
        const turnedImag = real[high] * turns.imag[turn] + imag[high] * turns.real[turn];
        real[high] = real[low] - turnedReal;
        imag[high] = imag[low] - turnedImag;
        real[low] += turnedReal;
        imag[low] += turnedImag;
      }
    }
  }
  return { real, imag };
}

/** Bluestein's transform turns any length into a convolution whose length is a power of two. */
function bluestein(input: Complex): Complex {
  const { length } = input.real;
  const padded = 2 ** Math.ceil(Math.log2(2 * length - 1));
  const chirp = onUnitCircle(length, (index) => (-Math.PI * ((index * index) % (2 * length))) / length);
  const kernel = zeros(padded);
  for (let index = 0; index < length; index++) {
    for (const place of [index, (padded - index) % padded]) {
      kernel.real[place] = chirp.real[index];
      kernel.imag[place] = -chirp.imag[index];
    }
  }
  const convolved = inverseFourier(product(radixTwo(product(input, chirp, padded)), radixTwo(kernel), padded));
  return product(convolved, chirp, length);
}

/** The discrete Fourier transform, in n log n for any length. */
export function fourier(input: Complex): Complex {
  const { length } = input.real;
  return (length & (length - 1)) === 0 ? radixTwo(input) : bluestein(input);
}

export function inverseFourier({ real, imag }: Complex): Complex {
  const swapped = fourier({ real: imag, imag: real });
  const scaled = (value: number): number => value / real.length;
  return { real: swapped.imag.map(scaled), imag: swapped.real.map(scaled) };
}
