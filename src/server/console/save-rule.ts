import { invalid, messageOf } from '../../core/errors.js';
import type { RuleDefinition } from '../../rules/definition.js';
import type { ConsoleHost } from './host.js';
import { withoutExcerpts, withoutUrls } from './problems.js';
import { withRule } from './rule-text.js';

async function save(host: ConsoleHost, rule: RuleDefinition): Promise<string> {
  const { engine, project } = host;
  if (engine.rules.list().some(({ name }) => name === rule.name))
    throw invalid(`Another rule is named '${rule.name}'.`);
  engine.rules.check(rule);
  const { files, configFile } = project;
  const { name } = configFile;
  const original = files.list().includes(name) ? files.read(name) : '';
  files.write(name, withRule(name, original, rule));
  try {
    await host.tryReload();
  } catch (error) {
    files.write(name, original);
    // A reload that failed on a listener has already put the rule to work.
    if (engine.rules.list().some((running) => running.name === rule.name))
      engine.changeRules((rules) => rules.remove(rule.name));
    const reason = withoutExcerpts(withoutUrls(messageOf(error)));
    throw invalid(`The rule was not saved, because the project would not load.\n${reason}`);
  }
  return name;
}

/** Gives a function that adds a rule to the project's file and starts it, one at a time. That gives the file's name. */
export function ruleSaver(host: ConsoleHost): (rule: RuleDefinition) => Promise<string> {
  let last: Promise<unknown> = Promise.resolve();
  return (rule) => {
    const saved = last.then(() => save(host, rule));
    last = saved.catch(() => {});
    return saved;
  };
}
