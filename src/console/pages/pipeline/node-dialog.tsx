import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { quoteName } from '../../../parser/quote.js';
import type { PipelineNode, RawMessage } from '../../../server/console/api.js';
import { ageText, counted, timeText } from '../../format.js';
import { Log } from '../../parts/log.js';
import { Modal } from '../../parts/modal.js';
import { Loaded, Problem } from '../../parts/states.js';
import { pathWith } from '../../server/http.js';
import { usePoll } from '../../server/watch.js';
import { linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { ageOf, LetterCauses, useLetterCauses } from './letter-causes.js';
import { totalText } from './node-card.js';

function linkOf({ kind, name }: PipelineNode): [label: string, address: string] | undefined {
  if (kind === 'forward' || kind === 'source') return undefined;
  if (kind === 'rule') return ['Open the rule', linkTo('rules', { name })];
  if (kind === 'action') return ['Open its deliveries', linkTo('alerts')];
  if (kind === 'policy') return ['List the failures', linkTo('query', { text: '.show ingestion failures' })];
  return ['Show some rows', linkTo('query', { text: `${quoteName(name)}\n| take 100` })];
}

/** Which of the dead letters are a node's own. */
export function letterKeyOf({ kind, name }: PipelineNode): [column: 'Source' | 'Table', value: string] | undefined {
  if (kind === 'table') return ['Table', name];
  return kind === 'source' ? ['Source', name] : kind === 'forward' ? ['Source', `forward:${name}`] : undefined;
}

function OwnLetters({ only, now }: { only: ['Source' | 'Table', string]; now: number }): VNode {
  return (
    <Loaded from={useLetterCauses(only)}>
      {(causes) => causes.length > 0 && <LetterCauses causes={causes} now={now} />}
    </Loaded>
  );
}

function RawMessages({ source }: { source: string }): VNode {
  const latest = usePoll<{ messages: RawMessage[] }>(pathWith('api/source-messages', { source }), 1000);
  const [paused, setPaused] = useState<readonly RawMessage[]>();
  return (
    <section aria-label="Latest messages">
      <header class="bar">
        <h2>Latest messages</h2>
        <button type="button" onClick={() => setPaused(paused ? undefined : latest.value?.messages)}>
          {paused ? 'Resume' : 'Pause'}
        </button>
      </header>
      <Loaded from={latest}>
        {({ messages }) =>
          (paused ?? messages).length === 0 ? (
            <p class="prose muted">Waiting. Messages show here as they come, while this is open.</p>
          ) : (
            <Log<RawMessage>
              entries={paused ?? messages}
              keyOf={(message) => (paused ?? messages).indexOf(message)}
              cells={{
                Time: ({ time }) => timeText(time),
                Message: ({ topic, payload, isText, isCut }) => (
                  <>
                    {topic} <code>{`${isText ? '' : 'hex: '}${payload}${isCut ? '…' : ''}`}</code>
                  </>
                ),
                Size: ({ size }) => counted(size, 'byte'),
              }}
            />
          )
        }
      </Loaded>
    </section>
  );
}

export function NodeDialog({ node, now, onClose }: { node: PipelineNode; now: number; onClose(): void }): VNode {
  const { kind, name, detail, problem, errors, lastError } = node;
  const [link, only] = [linkOf(node), letterKeyOf(node)];
  const isAdmin = useIsAdmin();
  return (
    <Modal title={`${kind[0].toUpperCase()}${kind.slice(1)} ${name}`} isWide onClose={onClose}>
      <div class="content node-details">
        <div class="prose">
          <p>
            {[detail, totalText(node), errors !== undefined && `${counted(errors, 'error')} since the start`]
              .filter(Boolean)
              .join(' · ')}{' '}
            {link && <a href={link[1]}>{link[0]}</a>}
          </p>
          {problem && <Problem error={{ message: problem }} />}
          {lastError && (
            <p>
              Last error{lastError.time && `, ${ageText(ageOf(lastError.time, now))} ago`}: {lastError.reason}
            </p>
          )}
          {Boolean(errors) && !problem && !lastError && !only && (
            <p class="muted">It works now. The log has the causes.</p>
          )}
          {kind === 'source' && !isAdmin && <p class="muted">An admin can watch its raw messages here.</p>}
        </div>
        {only && <OwnLetters only={only} now={now} />}
        {kind === 'source' && isAdmin && <RawMessages source={name} />}
      </div>
    </Modal>
  );
}
