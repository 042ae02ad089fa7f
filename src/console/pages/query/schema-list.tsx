import type { ComponentChildren, VNode } from 'preact';
import { quoteName } from '../../../parser/quote.js';
import type { Entity } from '../../../server/console/api.js';
import { IconButton } from '../../parts/icon.js';
import { Loading } from '../../parts/states.js';
import { useIsAdmin } from '../../shell/session.js';
import { draftForColumn, openDraft } from '../set-alert/draft.js';

type Open = (query: string) => void;

function folderOf({ folder, kind, isBuiltIn }: Entity): string {
  return folder || (isBuiltIn ? 'built in' : `${kind}s`);
}

function EntityItem({ entity, onOpen }: { entity: Entity; onOpen: Open }): VNode {
  const { name, kind, columns, doc } = entity;
  const canAlert = useIsAdmin() && kind === 'table' && name !== 'Alerts';
  return (
    <div class="entity">
      <details>
        <summary title={doc}>
          <span>{name}</span>
          {kind !== 'table' && <small>{kind}</small>}
        </summary>
        <ul>
          {kind === 'function' && <li class="muted">{doc || 'It has no description.'}</li>}
          {columns.map((column) => (
            <li key={column.name}>
              <span>{column.name}</span>
              <small>{column.type}</small>
              {canAlert && (
                <IconButton
                  icon="bell"
                  label={`Set alert on ${name}.${column.name}`}
                  onClick={() => openDraft.set(draftForColumn(entity, column))}
                />
              )}
            </li>
          ))}
        </ul>
      </details>
      <IconButton icon="play" label={`Show rows of ${name}`} onClick={() => onOpen(`${quoteName(name)}\n| take 100`)} />
    </div>
  );
}

interface SchemaListProps {
  readonly entities: readonly Entity[] | undefined;
  readonly onOpen: Open;
  /** Shown below the schema. */
  readonly children: ComponentChildren;
}

export function SchemaList({ entities, onOpen, children }: SchemaListProps): VNode {
  const ownFirst = (entities ?? []).toSorted(
    (left, right) => Number(left.isBuiltIn === true) - Number(right.isBuiltIn === true),
  );
  return (
    <aside class="card schema" aria-label="Schema">
      {!entities && <Loading />}
      {[...Map.groupBy(ownFirst, folderOf)].map(([folder, members]) => (
        <section key={folder}>
          <h2 class="caption">{folder}</h2>
          {members.map((entity) => (
            <EntityItem key={`${entity.kind} ${entity.name}`} entity={entity} onOpen={onOpen} />
          ))}
        </section>
      ))}
      {children}
    </aside>
  );
}
