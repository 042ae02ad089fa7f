import type { VNode } from 'preact';
import { timeText } from '../format.js';

export interface FeedItem {
  readonly time: string;
  readonly message: string;
  /** The rule, or the object. */
  readonly subject: string;
}

export function Feed({ items }: { items: readonly FeedItem[] }): VNode {
  return (
    <ol class="feed">
      {items.map(({ time, message, subject }, index) => (
        <li key={index}>
          <time dateTime={time}>{timeText(time)}</time>
          <span class="brief" title={message}>
            {message}
          </span>
          <small>{subject}</small>
        </li>
      ))}
    </ol>
  );
}
