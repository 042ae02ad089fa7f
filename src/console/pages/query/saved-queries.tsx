import type { VNode } from 'preact';
import type { SavedQuery } from '../../../server/console/api.js';
import { usePoll } from '../../server/watch.js';

/** A saved query may hold commands, so it is put in the editor and not run. */
export function SavedQueries({ onChoose }: { onChoose(text: string): void }): VNode {
  const queries = usePoll<{ queries: SavedQuery[] }>('api/saved-queries', 60_000).value?.queries ?? [];
  return (
    <>
      {[...Map.groupBy(queries, ({ folder }) => folder ?? 'saved queries')].map(([folder, members]) => (
        <section key={folder}>
          <h2 class="caption">{folder}</h2>
          {members.map(({ title, query }, index) => (
            <button key={index} type="button" class="quiet saved" title={title} onClick={() => onChoose(query)}>
              <span class="clipped">{title}</span>
            </button>
          ))}
        </section>
      ))}
    </>
  );
}
