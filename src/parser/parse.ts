import type { SourceText } from '../core/errors.js';
import { withAliases } from './aliases.js';
import type { Command, Expression, Statement } from './ast.js';
import { type MixedScript, readMixedScript } from './mixed-script.js';
import { KqlParser } from './rules/parser.js';

let instance: KqlParser | undefined;

function parser(): KqlParser {
  instance ??= new KqlParser({ validate: false });
  return instance;
}

/** Parses one or more statements separated by semicolons. */
export function parseQuery(source: SourceText): Statement[] {
  return withAliases(parser().read(source, parser().query, 'query'));
}

/** Parses one scalar or tabular expression. */
export function parseExpression(source: SourceText): Expression {
  return parser().read(source, parser().pipeline, 'query');
}

/** Parses a `.kql` file, and passes over the queries between its commands. */
export function parseScriptFile(source: SourceText): MixedScript {
  return readMixedScript(parser(), source);
}

/** Parses a management request, which may hold no command at all. */
export function parseScript(source: SourceText): Command[] {
  return parser().read(source, parser().script, 'script');
}
