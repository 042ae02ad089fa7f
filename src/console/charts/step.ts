/** Where a key moves a cursor over so many points. Other keys give nothing. */
export function steppedBy(event: KeyboardEvent, at: number | undefined, count: number): number | undefined {
  const moves: Record<string, number> = {
    ArrowRight: (at ?? -1) + 1,
    ArrowLeft: (at ?? count) - 1,
    Home: 0,
    End: count,
  };
  if (!(event.key in moves) || count === 0) return undefined;
  event.preventDefault();
  return Math.max(0, Math.min(count - 1, moves[event.key]));
}
