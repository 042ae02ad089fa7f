import type { VNode } from 'preact';
import type { UnmatchedTopic } from '../../../server/console/api.js';
import { counted, timeText } from '../../format.js';

export function UnmatchedTopics({ topics }: { topics: readonly UnmatchedTopic[] }): VNode {
  return (
    <section class="card unmatched" aria-label="Unmatched topics">
      <header class="bar">
        <h2>Unmatched topics</h2>
        <span class="muted">No source or subscriber has a filter for these, so their messages were not stored.</span>
      </header>
      <div class="content">
        <table class="log">
          <thead>
            <tr>
              <th>Last seen</th>
              <th>Topic and last payload</th>
              <th>Dropped</th>
            </tr>
          </thead>
          <tbody>
            {topics.map(({ topic, count, time, sample }) => (
              <tr key={topic}>
                <td class="time">{timeText(time)}</td>
                <td class="message">
                  {topic} <code>{sample}</code>
                </td>
                <td class="outcome">{counted(count, 'message')}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
