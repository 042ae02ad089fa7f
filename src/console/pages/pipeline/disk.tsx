import type { VNode } from 'preact';
import { MEBIBYTE, megabytes } from '../../../core/limits.js';
import type { DiskUse } from '../../../server/console/api.js';
import { ageText, compactText } from '../../format.js';

const GIBIBYTE = 1024 * MEBIBYTE;
/** A forecast that reaches further says nothing. */
const YEAR_SECONDS = 365 * 86_400;

/** In the units of the `disk` key, and of the problems that name it. */
function sizeText(bytes: number): string {
  if (bytes < MEBIBYTE) return 'under 1 MB';
  return bytes < GIBIBYTE ? megabytes(bytes) : `${compactText(bytes / GIBIBYTE)} GB`;
}

export function Disk({ use, isShort }: { use: DiskUse; isShort: boolean }): VNode {
  const { usedBytes, freeBytes, secondsLeft = Infinity } = use;
  return (
    <section class={`disk ${isShort ? 'bad' : 'good'}`} aria-label="Disk">
      <b>Disk</b>
      <span class="gauge" style={{ '--share': `${(100 * usedBytes) / (usedBytes + freeBytes)}%` }} />
      <small>
        The data takes {sizeText(usedBytes)}, and {sizeText(freeBytes)} is free.
        {secondsLeft > 0 &&
          secondsLeft < YEAR_SECONDS &&
          ` The room lasts ${ageText(1000 * secondsLeft)} at the present rate.`}
      </small>
    </section>
  );
}
