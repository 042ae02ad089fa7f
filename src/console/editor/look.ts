import { EditorView } from '@codemirror/view';

/** The page's variables reach into the editor's shadow root, and its style sheet does not. */
export const look = EditorView.theme({
  '&': { height: '100%', fontSize: 'var(--editor-size)', color: 'var(--text)' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.65' },
  '.cm-content': { padding: '12px 0', caretColor: 'var(--accent)' },
  '.cm-gutters': { background: 'var(--surface)', border: 'none', color: 'var(--faint)', padding: '0 4px 0 10px' },
  '.cm-chosen': { boxShadow: 'inset 2px 0 var(--accent)' },
  '.cm-placeholder': { color: 'var(--faint)' },
  '&.cm-focused .cm-matchingBracket': { background: 'var(--accent-soft)' },
  '.cm-tooltip': {
    background: 'var(--surface)',
    border: '1px solid var(--line-strong)',
    borderRadius: '8px',
    boxShadow: 'var(--shadow)',
  },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { fontFamily: 'var(--mono)', padding: '4px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '4px 8px', borderRadius: '5px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]': {
    background: 'var(--accent-soft)',
    color: 'inherit',
  },
  '.cm-completionMatchedText': { textDecoration: 'none', color: 'var(--accent)' },
  '.cm-completionDetail': { color: 'var(--muted)', fontStyle: 'normal', marginLeft: '1.2em' },
  '.cm-tooltip.cm-completionInfo': { padding: '8px 12px' },
  '.cm-diagnostic-error, .cm-diagnostic-warning': { border: 'none', padding: '6px 10px' },
  // The library's own underline is a data: image, which the content security policy forbids.
  '.cm-lintRange.cm-lintRange-error, .cm-lintRange.cm-lintRange-warning': {
    backgroundImage: 'none',
    textDecoration: 'underline wavy var(--bad)',
    textUnderlineOffset: '4px',
  },
  '.cm-lintRange.cm-lintRange-warning': { textDecorationColor: 'var(--warn)' },
});
