import type { VNode } from 'preact';
import { quoteName, quoteString } from '../../../parser/quote.js';
import type { PipelineNode } from '../../../server/console/api.js';
import { compactText } from '../../format.js';
import { linkTo } from '../../shell/route.js';

function linkOf({ kind, name }: PipelineNode): string | undefined {
  if (kind === 'forward') return undefined;
  if (kind === 'rule') return linkTo('rules', { name });
  if (kind === 'action') return linkTo('alerts');
  if (kind === 'policy') return linkTo('query', { text: '.show ingestion failures' });
  if (kind === 'source')
    return linkTo('query', { text: `DeadLetters\n| where Source == ${quoteString(name)}\n| top 100 by Time` });
  return linkTo('query', { text: `${quoteName(name)}\n| take 100` });
}

function amount(count: number, noun: string): string {
  return `${compactText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function totalText({ kind, total }: PipelineNode): string {
  if (total === undefined) return '';
  return kind === 'action' || kind === 'forward'
    ? `${compactText(total)} sent`
    : amount(total, kind === 'rule' ? 'alert' : kind === 'source' ? 'message' : 'row');
}

export function NodeCard({ node, rate }: { node: PipelineNode; rate: number | undefined }): VNode {
  const { kind, name, detail, errors, problem, isStopped } = node;
  return (
    <a
      class={`card node ${kind}${problem ? ' troubled' : ''}${isStopped ? ' stopped' : ''}`}
      href={linkOf(node)}
      title={problem ?? name}
    >
      <small class="clipped">
        <b>{kind}</b> {isStopped ? 'stopped' : detail}
      </small>
      <strong class="clipped">{name}</strong>
      <span class="clipped">
        {problem ? <em>{problem}</em> : errors ? <em>{amount(errors, 'error')}</em> : totalText(node)}
      </span>
      {rate !== undefined && (
        <span class="rate">{compactText(rate < 10 ? Math.round(rate * 10) / 10 : Math.round(rate))}/s</span>
      )}
    </a>
  );
}
