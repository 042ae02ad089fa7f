import type { VNode } from 'preact';
import type { PipelineNode } from '../../../server/console/api.js';
import { ageText, compactText } from '../../format.js';

export function totalText({ kind, total }: PipelineNode): string {
  if (total === undefined) return '';
  if (kind === 'action' || kind === 'forward') return `${compactText(total)} sent`;
  return `${compactText(total)} ${kind === 'rule' ? 'alert' : kind === 'source' ? 'message' : 'row'}${total === 1 ? '' : 's'}`;
}

interface NodeCardProps {
  readonly node: PipelineNode;
  readonly rate: number | undefined;
  /** The milliseconds since an error, while that is recent. */
  readonly errorAge: number | undefined;
  onOpen(): void;
}

/** Red is a problem that lasts, and amber a recent error. Errors that are long over show only in its details. */
export function NodeCard({ node, rate, errorAge, onOpen }: NodeCardProps): VNode {
  const { kind, name, detail, problem, isStopped } = node;
  const trouble = problem ?? (errorAge === undefined ? undefined : `Error ${ageText(errorAge)} ago`);
  return (
    <button
      type="button"
      class={`card node ${kind}${trouble ? ` troubled ${problem ? 'bad' : 'warn'}` : ''}${isStopped ? ' stopped' : ''}`}
      title={[name, detail, problem].filter(Boolean).join('\n')}
      onClick={onOpen}
    >
      <small class="clipped">
        <b>{kind}</b> {isStopped ? 'stopped' : detail}
      </small>
      <strong class="clipped">{name}</strong>
      <span class="clipped">{trouble ? <em>{trouble}</em> : totalText(node)}</span>
      {rate !== undefined && (
        <span class="rate">{compactText(rate < 10 ? Math.round(rate * 10) / 10 : Math.round(rate))}/s</span>
      )}
    </button>
  );
}
