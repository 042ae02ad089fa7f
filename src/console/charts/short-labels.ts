const MOST_LETTERS = 13;

function sharedStart(labels: readonly (readonly string[])[]): number {
  const [first] = labels;
  const differs = first.findIndex((letter, index) => labels.some((label) => label[index] !== letter));
  return differs < 0 ? first.length : differs;
}

/** Labels that fit under an axis, cut in a way that leaves different ones different. */
export function shortLabels(labels: readonly string[]): string[] {
  const letters = labels.map((label) => [...label]);
  const long = letters.filter(({ length }) => length > MOST_LETTERS);
  if (long.length === 0) return [...labels];
  const start = sharedStart(long);
  const part = (label: readonly string[], from: number, to?: number): string => label.slice(from, to).join('');
  const cut = (way: (label: readonly string[], index: number) => string): string[] =>
    letters.map((label, index) => (label.length > MOST_LETTERS ? way(label, index) : labels[index]));
  const ways = [
    (label: readonly string[]) => `${part(label, 0, 12)}…`,
    (label: readonly string[]) => `${part(label, 0, 4)}…${part(label, -8)}`,
    (label: readonly string[]) => `…${part(label, start, start + 11)}…`,
  ];
  const count = new Set(labels).size;
  const way = ways.find((each) => new Set(cut(each)).size === count);
  return cut(way ?? ((label, index) => `${part(label, 0, 8)}… #${index + 1}`));
}
