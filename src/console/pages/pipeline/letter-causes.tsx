import type { VNode } from 'preact';
import { quoteString } from '../../../parser/quote.js';
import { ageText, counted } from '../../format.js';
import { Log } from '../../parts/log.js';
import { objectsOf } from '../../results/result.js';
import { useLiveQuery } from '../../server/live.js';
import type { Watched } from '../../server/watch.js';
import { linkTo } from '../../shell/route.js';
import { Origin, Outcome, Reason } from '../alerts/letter-parts.js';
import { asLetters, type Letter } from '../alerts/letters.js';

const NEWEST_LETTERS = 5000;
const SHOWN_CAUSES = 20;

/** The newest of the letters that have one reason. */
export interface LetterCause extends Letter {
  readonly Count: number;
}

/** Reasons that differ only in a number or a quoted value are one cause. Newest first. */
export function useLetterCauses(only?: readonly [column: 'Source' | 'Table', value: string]): Watched<LetterCause[]> {
  const { value, error } = useLiveQuery(
    `let Letters = DeadLetters${only ? ` | where ${only[0]} == ${quoteString(only[1])}` : ''};
let Recent = Letters | where Id >= toscalar(Letters | project Id | top ${NEWEST_LETTERS} by Id | summarize min(Id));
let Causes = Recent
| summarize Count = count(), Id = max(Id) by Source, Table, Stored, Cause = replace_regex(Reason, @'\\d+|"[^"]*"', "")
| top ${SHOWN_CAUSES} by Id
| project Id, Count;
Recent
| lookup kind=inner Causes on Id
| sort by Id
${asLetters()}`,
    3000,
  );
  return { value: value && objectsOf(value), error };
}

/** In milliseconds. `now` is the server's, since a gateway's clock may differ from the viewer's. */
export function ageOf(time: string, now: number): number {
  return now - Date.parse(time);
}

export function LetterCauses({ causes, now }: { causes: readonly LetterCause[]; now: number }): VNode {
  return (
    <Log<LetterCause>
      entries={causes}
      keyOf={({ Source, Table, Reason }) => JSON.stringify([Source, Table, Reason])}
      cells={{
        Last: ({ Time }) => `${ageText(ageOf(Time, now))} ago`,
        Origin: (letter) => <Origin letter={letter} />,
        Reason: (letter) => <Reason letter={letter} />,
        Outcome: (letter) => (
          <>
            <Outcome letter={letter} />
            <small>
              <a href={linkTo('dead-letters', { source: letter.Source, stored: String(letter.Stored) })}>
                {counted(letter.Count, letter.Stored ? 'sample' : 'message')}
              </a>
            </small>
          </>
        ),
      }}
    />
  );
}
