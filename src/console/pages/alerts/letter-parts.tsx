import type { VNode } from 'preact';
import { excerptOf, type Letter } from './letters.js';

/** Why a message was kept, and its payload around the fault. */
export function Reason({ letter }: { letter: Letter }): VNode {
  const { before, fault, after } = excerptOf(letter);
  return (
    <>
      {letter.Reason}{' '}
      <code>
        {letter.Encoding === 'base64' && 'base64: '}
        {before}
        {fault !== undefined && <mark>{fault || ' '}</mark>}
        {after}
      </code>
    </>
  );
}

export function Origin({ letter: { Source, Table, Topic } }: { letter: Letter }): VNode {
  return (
    <>
      {Source} → {Table} <small>{Topic}</small>
    </>
  );
}

export function Outcome({ letter: { Stored } }: { letter: Letter }): VNode {
  return <span class={`pill ${Stored ? 'warn' : 'bad'}`}>{Stored ? 'stored in part' : 'not stored'}</span>;
}
