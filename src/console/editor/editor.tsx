import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  insertBracket,
  moveCompletionSelection,
  selectedCompletion,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyField, historyKeymap } from '@codemirror/commands';
import { bracketMatching } from '@codemirror/language';
import { type Diagnostic, linter } from '@codemirror/lint';
import { EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder, type ViewUpdate } from '@codemirror/view';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { chosenText, currentBlock, markChosen } from './chosen.js';
import { complete, type Vocabulary } from './completion.js';
import { findingsIn } from './findings.js';
import { kqlLanguage } from './language.js';
import { look } from './look.js';

/** Where an editor leaves its cursor and its undo history for the next one of the same text. */
export interface EditorMemory {
  state?: { readonly doc: string };
}

export type Remark = Pick<Diagnostic, 'message' | 'severity'>;

const REMEMBERED = { history: historyField };

interface EditorProps {
  readonly text: string;
  readonly memory: EditorMemory;
  readonly vocabulary: Vocabulary;
  onChange(text: string): void;
  /** Told what Run would send, whenever that changes. */
  onChoose(text: string): void;
  onRemark(first: Remark | undefined): void;
  onRun(text: string): void;
}

/** Each block stands alone, so only the one at the cursor is checked. */
async function diagnose(state: EditorState): Promise<Diagnostic[]> {
  const block = currentBlock(state);
  if (!block) return [];
  const text = state.sliceDoc(block.from, block.to);
  const { mistake, cautions = [] } = await findingsIn(text);
  return (mistake ? [mistake] : cautions).map(({ message, start, end }) => {
    const to = Math.min(end, text.length);
    const from = Math.max(0, Math.min(start, to - 1));
    return { from: block.from + from, to: block.from + to, severity: mistake ? 'error' : 'warning', message };
  });
}

function hasLeftBlock({ selectionSet, startState, state }: ViewUpdate): boolean {
  return selectionSet && currentBlock(startState)?.from !== currentBlock(state)?.from;
}

/** Left to itself, Chromium keeps the colour of the old text in an inline style, against the content security policy. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  const { state } = view;
  if (inputType !== 'insertText' || !data || state.selection.main.empty) return false;
  view.dispatch(insertBracket(state, data) ?? state.update(state.replaceSelection(data), { userEvent: 'input.type' }));
  return true;
}

function takeCompletion(view: EditorView): boolean {
  if (!selectedCompletion(view.state)) moveCompletionSelection(true)(view);
  return acceptCompletion(view);
}

function extensionsFor(current: () => EditorProps): Extension {
  const run = ({ state }: EditorView): boolean => {
    current().onRun(chosenText(state));
    return true;
  };
  const lint = async (view: EditorView): Promise<Diagnostic[]> => {
    const { doc } = view.state;
    const diagnostics = await diagnose(view.state);
    if (view.state.doc === doc) current().onRemark(diagnostics[0]);
    return diagnostics;
  };
  return [
    keymap.of([
      { key: 'Mod-Enter', run },
      { key: 'Shift-Enter', run },
      { key: 'Tab', run: takeCompletion },
      ...closeBracketsKeymap,
      ...defaultKeymap,
      ...historyKeymap,
    ]),
    [
      look,
      kqlLanguage,
      markChosen,
      EditorView.lineWrapping,
      lineNumbers(),
      history(),
      bracketMatching(),
      closeBrackets(),
    ],
    placeholder('Type a KQL query, or choose a table'),
    // With nothing selected, Enter starts a line. It takes only a completion that the arrow keys have chosen.
    autocompletion({
      icons: false,
      selectOnOpen: false,
      override: [(context) => complete(context, current().vocabulary)],
    }),
    linter(lint, { delay: 400, needsRefresh: hasLeftBlock }),
    EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
    EditorView.contentAttributes.of({ 'aria-label': 'KQL query' }),
    EditorView.updateListener.of(({ docChanged, selectionSet, state }) => {
      if (docChanged) current().onChange(state.sliceDoc());
      if (docChanged || selectionSet) current().onChoose(chosenText(state));
    }),
  ];
}

export function Editor(props: EditorProps): VNode {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;
  useLayoutEffect(() => {
    // In a shadow root CodeMirror needs no style element, so the content security policy can forbid them all.
    const root = host.current?.attachShadow({ mode: 'open' });
    const { text: doc, memory } = props;
    const extensions = extensionsFor(() => latest.current);
    const state =
      memory.state?.doc === doc
        ? EditorState.fromJSON(memory.state, { extensions }, REMEMBERED)
        : EditorState.create({ doc, extensions });
    const editor = new EditorView({ state, parent: root, root });
    view.current = editor;
    props.onChoose(chosenText(editor.state));
    return () => {
      memory.state = editor.state.toJSON(REMEMBERED);
      editor.destroy();
    };
  }, []);
  useLayoutEffect(() => {
    const { doc } = view.current?.state ?? {};
    if (doc && doc.toString() !== props.text)
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: props.text }, selection: { anchor: 0 } });
  }, [props.text]);
  return <div class="editor" ref={host} />;
}
