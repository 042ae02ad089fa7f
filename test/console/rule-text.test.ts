import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { withRule } from '../../src/server/console/save-rule.js';
import { SettingsFile } from '../../src/settings/settings-file.js';

const RULE = { name: 'hot', table: 'T', property: 'C', when: { isAbove: 80 }, actions: ['ops'] };
const BLOCK = '  - name: hot\n    table: T\n    property: C\n    when: { isAbove: 80 }\n    actions: [ ops ]\n';

const FILES = {
  empty: '',
  'only a comment': '# nothing yet',
  'no rules': 'memory: 1GB   # plenty\n',
  'an empty key': 'rules:\n  # - name: later\nmemory: 1GB\n',
  'an empty key with a comment': 'rules: # none yet\nmemory: 1GB\n',
  'an empty key at the end': 'memory: 1GB\nrules:',
  'a list': '# Top\nrules:\n  - name: a   # first\n    query: T\n\n# Sending\nactions: {}\n',
  'a list at the margin': 'rules:\n- { name: a, query: T } # first\nmemory: 1GB',
  'a list that ends in a block text':
    'rules:\n    - name: a\n      query: |\n        T\n        | take 1\n\nmemory: 1GB\n',
  'a list that ends in a comment': 'rules:\n  - name: a\n    query: T\n    # every: 5m\n# Next\nmemory: 1GB\n',
  'a list in brackets': 'rules: [{ name: a, query: T }, ] # one\n',
  'empty brackets': 'rules: []\n',
  'Windows line breaks': '# Top\r\nrules:\r\n  - name: a\r\n    query: T\r\nmemory: 1GB\r\n',
  JSON: '{\n  "rules": [\n    { "name": "a", "query": "T" }\n  ]\n}\n',
  'JSON with no rules': '{ "memory": "1GB" }',
  'empty JSON': '{}',
};

function rulesIn(text: string) {
  const file = new SettingsFile('edgehouse.yaml', text);
  expect(file.substitute({ SECRET: 'hunter2' })).toEqual([]);
  return file.document.toJS()?.rules ?? [];
}

/** Whether the second text is the first with one stretch put in. */
function onlyInserts(before: string, after: string) {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  return after.trimEnd().endsWith(before.slice(same).trimEnd());
}

describe('adding a rule to a file', () => {
  it.each(Object.entries(FILES))('keeps every character of %s', (kind, text) => {
    const edited = withRule('edgehouse.yaml', text, RULE);
    expect(rulesIn(edited)).toEqual([...rulesIn(text), RULE]);
    expect(onlyInserts(text, edited)).toBe(true);
    if (kind.includes('JSON')) expect(JSON.parse(edited).rules.at(-1)).toEqual(RULE);
    if (kind.includes('Windows')) expect(edited).not.toMatch(/[^\r]\n/);
  });

  it('writes it as a person would, before the comment on the next section', () => {
    expect(withRule('edgehouse.yaml', FILES['a list'], RULE)).toBe(
      `# Top\nrules:\n  - name: a   # first\n    query: T\n\n${BLOCK}\n# Sending\nactions: {}\n`,
    );
  });

  it('gives back any text as it was typed, and never the environment', () => {
    const parts = [
      '$',
      '{',
      '}',
      'SECRET',
      '{SECRET}',
      '\n',
      '\r',
      ' ',
      ': ',
      '#',
      '"',
      "'",
      '\\',
      '- ',
      '*a',
      'true',
      '\u2028',
      '1',
    ];
    const text = fc.string({ unit: fc.constantFrom(...parts), minLength: 1 });
    fc.assert(
      fc.property(fc.constantFrom(...Object.values(FILES)), text, text, (file, message, value) => {
        const rule = { ...RULE, when: { changesTo: value }, message };
        expect(rulesIn(withRule('edgehouse.yaml', file, rule)).at(-1)).toEqual(rule);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it('refuses a file where the edit would change something else', () => {
    expect(() => withRule('edgehouse.yaml', 'rules: &all []\nruleFiles: *all\n', RULE)).toThrow('without changing');
  });
});
