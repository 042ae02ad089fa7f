import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  insertBracket,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching } from '@codemirror/language';
import { type Diagnostic, linter } from '@codemirror/lint';
import type { EditorState, Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder, type ViewUpdate } from '@codemirror/view';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Findings } from '../../server/console/api.js';
import { request } from '../server/http.js';
import { chosenText, currentBlock, markChosen } from './chosen.js';
import { complete, type Vocabulary } from './completion.js';
import { kqlLanguage } from './language.js';
import { look } from './look.js';

interface EditorProps {
  readonly text: string;
  readonly vocabulary: Vocabulary;
  onChange(text: string): void;
  /** Told what Run would send, whenever that changes. */
  onChoose(text: string): void;
  onMistake(message: string | undefined): void;
  onRun(text: string): void;
}

/** Each block stands alone, so only the one at the cursor is checked. */
async function diagnose(state: EditorState): Promise<Diagnostic[]> {
  const block = currentBlock(state);
  if (!block) return [];
  const text = state.sliceDoc(block.from, block.to);
  // While the server is away, the page says so already.
  const { mistake, cautions = [] } = await request<Findings>('api/check', { body: { text } }).catch(
    (): Findings => ({}),
  );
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

function extensionsFor(current: () => EditorProps): Extension {
  const run = ({ state }: EditorView): boolean => {
    current().onRun(chosenText(state));
    return true;
  };
  const lint = async (view: EditorView): Promise<Diagnostic[]> => {
    const { doc } = view.state;
    const diagnostics = await diagnose(view.state);
    if (view.state.doc === doc) current().onMistake(diagnostics[0]?.message);
    return diagnostics;
  };
  return [
    keymap.of([
      { key: 'Mod-Enter', run },
      { key: 'Shift-Enter', run },
      { key: 'Tab', run: acceptCompletion },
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
    autocompletion({ icons: false, override: [(context) => complete(context, current().vocabulary)] }),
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
    const editor = new EditorView({
      doc: props.text,
      extensions: extensionsFor(() => latest.current),
      parent: root,
      root,
    });
    view.current = editor;
    props.onChoose(chosenText(editor.state));
    return () => editor.destroy();
  }, []);
  useLayoutEffect(() => {
    const { doc } = view.current?.state ?? {};
    if (doc && doc.toString() !== props.text)
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: props.text }, selection: { anchor: 0 } });
  }, [props.text]);
  return <div class="editor" ref={host} />;
}
