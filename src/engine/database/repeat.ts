import { ChunkList } from './chunk-list.js';
import type { Database } from './database.js';
import { repeatDeletion } from './deletion.js';
import { viewFrom } from './image.js';
import { redefine } from './redefinition.js';
import type { Restructuring, Rollback } from './restructuring.js';

/** Makes a change again that the database once told its host of, and tells nobody. */
export function repeat(database: Database, change: Exclude<Restructuring, Rollback>): void {
  switch (change.kind) {
    case 'definitions':
      redefine(database, change);
      database.settle(change.moment);
      break;
    case 'deletion':
      repeatDeletion(database, change);
      break;
    case 'swap': {
      const { rows } = database.table(change.table);
      const swapped = Object.assign(new ChunkList(rows.fields), { newest: change.newest });
      swapped.replaceChunks(change.chunks);
      rows.adopt(swapped);
      break;
    }
    case 'viewRewrite':
      database.views.set(change.view.definition.name, viewFrom(database, change.view));
      database.relink();
  }
}
