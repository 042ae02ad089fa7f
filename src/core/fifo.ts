interface Link<T> {
  readonly item: T;
  previous: Link<T> | undefined;
  next: Link<T> | undefined;
}

/** A queue of distinct items whose every step takes constant time, which `Array.shift` and a `Set` do not promise. */
export class Fifo<T> {
  length = 0;
  private first: Link<T> | undefined = undefined;
  private last: Link<T> | undefined = undefined;
  /** Made by the first `remove`, which most queues never see. */
  private links: Map<T, Link<T>> | undefined = undefined;

  get oldest(): T | undefined {
    return this.first?.item;
  }

  get newest(): T | undefined {
    return this.last?.item;
  }

  *[Symbol.iterator](): Iterator<T> {
    for (let link = this.first; link; link = link.next) yield link.item;
  }

  push(item: T): void {
    const link: Link<T> = { item, previous: this.last, next: undefined };
    if (this.last) this.last.next = link;
    else this.first = link;
    this.last = link;
    this.links?.set(item, link);
    this.length++;
  }

  /** Removes and gives up to `count` of the oldest. */
  take(count: number): T[] {
    const items: T[] = [];
    while (this.first && items.length < count) items.push(this.unlink(this.first));
    return items;
  }

  /** False if the item is not in the queue. */
  remove(item: T): boolean {
    if (!this.links) {
      this.links = new Map();
      for (let link = this.first; link; link = link.next) this.links.set(link.item, link);
    }
    const link = this.links.get(item);
    if (link) this.unlink(link);
    return link !== undefined;
  }

  private unlink({ item, previous, next }: Link<T>): T {
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    this.links?.delete(item);
    this.length--;
    return item;
  }
}
