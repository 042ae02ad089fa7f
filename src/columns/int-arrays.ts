/** The same array if it holds `length` numbers, or else a longer copy. */
export function grown(numbers: Int32Array<ArrayBuffer>, length: number): Int32Array<ArrayBuffer> {
  if (numbers.length >= length) return numbers;
  const longer = new Int32Array(Math.max(length, numbers.length * 2, 16));
  longer.set(numbers);
  return longer;
}
