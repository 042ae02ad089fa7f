// Markdown becomes elements token by token, and never passes through HTML. So markup in it stays text.
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { type ComponentChildren, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';

const MAX_LENGTH = 20_000;
const SAFE_LINK = /^(?:https?:\/\/|mailto:|#\/)/i;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', nbsp: '\u00a0', deg: '°' };
const WRAPPERS: Record<string, string> = {
  paragraph: 'p',
  blockquote: 'blockquote',
  strong: 'strong',
  em: 'em',
  del: 'del',
  list_item: 'li',
};

function withoutEntities(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|nbsp|deg);/g, (_, name) => ENTITIES[name]);
}

function link(href: string, content: ComponentChildren): ComponentChildren {
  if (!SAFE_LINK.test(href)) return content;
  return (
    <a href={href} target={href.startsWith('#') ? undefined : '_blank'} rel="noreferrer">
      {content}
    </a>
  );
}

function row(tag: string, cells: readonly Tokens.TableCell[]): VNode {
  return (
    <tr>{cells.map(({ tokens, align }) => h(tag, { style: { textAlign: align ?? 'left' } }, nodesOf(tokens)))}</tr>
  );
}

function nodeOf(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'space':
    case 'def':
      return null;
    case 'br':
    case 'hr':
      return h(token.type, null);
    case 'heading':
      // The page and the tile's title have the first two levels.
      return h(`h${Math.min(token.depth + 2, 6)}`, null, nodesOf(token.tokens));
    case 'code':
      return <pre>{token.text}</pre>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'list':
      return h(token.ordered ? 'ol' : 'ul', { start: token.start || undefined }, nodesOf(token.items));
    case 'table':
      return (
        <table>
          <thead>{row('th', token.header)}</thead>
          <tbody>{token.rows.map((cells) => row('td', cells))}</tbody>
        </table>
      );
    case 'link':
      return link(token.href, nodesOf(token.tokens));
    case 'image':
      return link(token.href, token.text || 'Image');
    case 'escape':
      return token.text;
    case 'text':
      return token.tokens ? nodesOf(token.tokens) : withoutEntities(token.text);
    default:
      return 'tokens' in token ? h(WRAPPERS[token.type], null, nodesOf(token.tokens)) : token.raw;
  }
}

function nodesOf(tokens: readonly Token[]): ComponentChildren {
  return (tokens as MarkedToken[]).map(nodeOf);
}

export function Markdown({ text }: { text: string }): VNode {
  return (
    <div class="markdown">
      {useMemo(() => nodesOf(Lexer.lex(text.slice(0, MAX_LENGTH))), [text])}
      {text.length > MAX_LENGTH && <p class="muted">The rest is not shown.</p>}
    </div>
  );
}
