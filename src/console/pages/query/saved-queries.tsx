import type { VNode } from 'preact';
import type { SavedQuery } from '../../../server/console/api.js';
import { usePoll } from '../../server/watch.js';

/** A saved query may hold commands, so it is opened and not run. */
export function SavedQueries({ onChoose }: { onChoose(saved: SavedQuery): void }): VNode {
  const queries = usePoll<{ queries: SavedQuery[] }>('api/saved-queries', 60_000).value?.queries ?? [];
  return (
    <>
      {[...Map.groupBy(queries, ({ folder }) => folder ?? 'saved queries')].map(([folder, members]) => (
        <section key={folder}>
          <h2 class="caption">{folder}</h2>
          {members.map((saved, index) => (
            <button key={index} type="button" class="quiet saved" onClick={() => onChoose(saved)}>
              {saved.title}
            </button>
          ))}
        </section>
      ))}
    </>
  );
}
