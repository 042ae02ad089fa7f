import type { VNode } from 'preact';
import { timeText } from '../format.js';

export interface FeedItem {
  readonly time: string;
  readonly message: string;
  /** The rule, or the object. */
  readonly subject: string;
}

export function Feed({ items, linkOf }: { items: readonly FeedItem[]; linkOf?(item: FeedItem): string }): VNode {
  return (
    <ol class="feed">
      {items.map(({ time, message, subject }, index) => (
        <li key={index}>
          <time dateTime={time}>{timeText(time)}</time>
          <span class="brief" title={message}>
            {linkOf ? <a href={linkOf(items[index])}>{message}</a> : message}
          </span>
          <small>{subject}</small>
        </li>
      ))}
    </ol>
  );
}
