import type { EditorState, Extension } from '@codemirror/state';
import { Decoration, EditorView } from '@codemirror/view';
import { blockAt, type Range } from './blocks.js';

export function currentBlock({ doc, selection }: EditorState): Range | undefined {
  return blockAt(doc.toString(), selection.main.head);
}

/** What Run sends: the selection or, without one, the block at the cursor. */
export function chosenText(state: EditorState): string {
  const range = state.selection.main.empty ? currentBlock(state) : state.selection.main;
  return range ? state.sliceDoc(range.from, range.to) : '';
}

const MARKED_LINE = Decoration.line({ class: 'cm-chosen' });

/** Shows which lines would run. A selection shows itself. */
export const markChosen: Extension = EditorView.decorations.compute(['doc', 'selection'], (state) => {
  const block = state.selection.main.empty && currentBlock(state);
  if (!block) return Decoration.none;
  const [first, last] = [block.from, block.to].map((offset) => state.doc.lineAt(offset).number);
  const lines = Array.from({ length: last - first + 1 }, (_, index) => state.doc.line(first + index));
  return Decoration.set(lines.map(({ from }) => MARKED_LINE.range(from)));
});
