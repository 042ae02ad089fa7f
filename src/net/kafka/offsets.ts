import type { Message } from '../../formats/decoder.js';
import type { SourceContext } from '../../sources/source.js';

/** What is stored with the rows. */
export interface Position {
  /** The cluster and the topic. Offsets mean nothing in another. */
  readonly of: string;
  /** By partition: that of the next record to store. */
  readonly offsets: Readonly<Record<number, string>>;
  /** How many partitions the topic had at first. Any other is read from its start. */
  readonly firstPartitions: number;
  /** Its latest id in a group. */
  readonly memberId?: string;
}

export interface Fetched extends Message {
  readonly attributes: { readonly partition: number; readonly offset: bigint };
}

/** A source's offsets, which move only together with its rows. Calls must not overlap. */
export class Offsets {
  readonly next = new Map<number, bigint>();
  private rest: Omit<Position, 'offsets'>;

  constructor(
    private readonly context: SourceContext<Position>,
    of: string,
    partitions: number,
  ) {
    const { offsets, ...rest } =
      context.position?.of === of ? context.position : { of, offsets: {}, firstPartitions: partitions };
    this.rest = rest;
    for (const [partition, offset] of Object.entries(offsets)) this.next.set(Number(partition), BigInt(offset));
  }

  get memberId(): string | undefined {
    return this.rest.memberId;
  }

  set memberId(memberId: string) {
    this.rest = { ...this.rest, memberId };
    this.context.keep(this.positionAfter([]));
  }

  isLater(partition: number): boolean {
    return partition >= this.rest.firstPartitions;
  }

  async store(messages: readonly Fetched[]): Promise<void> {
    if (messages.length === 0) return;
    await this.context.store(messages, (index) => this.positionAfter(messages.slice(0, index + 1)));
    advance(this.next, messages);
  }

  /** For offsets that move with no record stored. */
  move(offsets: Iterable<readonly [partition: number, offset: bigint]>): void {
    const moved = [...offsets].filter(([partition, offset]) => this.next.get(partition) !== offset);
    for (const [partition, offset] of moved) this.next.set(partition, offset);
    if (moved.length > 0) this.context.keep(this.positionAfter([]));
  }

  private positionAfter(messages: readonly Fetched[]): Position {
    const offsets = [...advance(new Map(this.next), messages)].map(([partition, offset]) => [partition, `${offset}`]);
    return { ...this.rest, offsets: Object.fromEntries(offsets) };
  }
}

function advance(offsets: Map<number, bigint>, messages: readonly Fetched[]): Map<number, bigint> {
  messages.forEach(({ attributes: { partition, offset } }, index) => {
    if (messages[index + 1]?.attributes.partition !== partition) offsets.set(partition, offset + 1n);
  });
  return offsets;
}
