import type { VNode } from 'preact';
import { severityRank } from '../../../rules/severity.js';

export function severityTone(severity: string): string {
  const rank = severityRank(severity);
  return rank < severityRank('warning') ? 'bad' : rank < severityRank('info') ? 'warn' : 'idle';
}

export function Severity({ severity }: { severity: string }): VNode | null {
  return severity ? <span class={`pill ${severityTone(severity)}`}>{severity}</span> : null;
}
