import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { dataIn, literally, withSetting } from '../../src/settings/edit.js';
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

function withRule(text: string, rule: object) {
  return withSetting('edgehouse.yaml', text, ['rules', rulesIn(text).length], literally(rule));
}

/** Whether the second text is the first with one stretch put in. */
function onlyInserts(before: string, after: string) {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  return after.trimEnd().endsWith(before.slice(same).trimEnd());
}

describe('adding a rule to a file', () => {
  it.each(Object.entries(FILES))('keeps every character of %s', (kind, text) => {
    const edited = withRule(text, RULE);
    expect(rulesIn(edited)).toEqual([...rulesIn(text), RULE]);
    expect(onlyInserts(text, edited)).toBe(true);
    if (kind.includes('JSON')) expect(JSON.parse(edited).rules.at(-1)).toEqual(RULE);
    if (kind.includes('Windows')) expect(edited).not.toMatch(/[^\r]\n/);
  });

  it('writes it as a person would, before the comment on the next section', () => {
    expect(withRule(FILES['a list'], RULE)).toBe(
      `# Top\nrules:\n  - name: a   # first\n    query: T\n\n${BLOCK}\n# Sending\nactions: {}\n`,
    );
  });

  it('does not come between a rule and its comment', () => {
    const rule = 'rules:\n  - name: a\n    query: T\n    # actions: [ops]\n';
    expect(withRule(`${rule}\n# actions:\n`, RULE)).toBe(`${rule}\n${BLOCK}\n# actions:\n`);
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
        expect(rulesIn(withRule(file, rule)).at(-1)).toEqual(rule);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  it('refuses a file where the edit would change something else', () => {
    expect(() => withRule('rules: &all []\nruleFiles: *all\n', RULE)).toThrow('without changing');
  });
});

describe('changing and removing', () => {
  const FILE = `# The plant
rules:
  # Ovens
  - name: hot   # since May
    table: T
    # The maker's limit
    when: { isAbove: 80 } # Celsius
    andStays: 5m # no spikes
    actions:
    - ops
    # message: later

  # Doors
  - { name: open, query: 'Doors' } # one line

  - name: idle
    query: |
      T
      | take 1
    every: 1m

# Sending
actions:
  ops: { webhook: { url: "$\{URL}" } }
`;
  const ruleAt = (place: number) => dataIn('e.yaml', FILE, ['rules', place]) as object;
  const edited = (place: number, change?: object, text = FILE) =>
    withSetting(
      'e.yaml',
      text,
      ['rules', place],
      change && JSON.parse(JSON.stringify({ ...ruleAt(place), ...change })),
    );

  it.each([
    [0, { when: { isAbove: 90 } }, '80', '90'],
    [0, { when: { isBelow: 5 } }, 'isAbove: 80', 'isBelow: 5'],
    [0, { name: 'a: b' }, 'hot ', '"a: b" '],
    [0, { andStays: undefined }, '    andStays: 5m # no spikes\n', ''],
    [0, { severity: 'critical' }, '- ops\n', '- ops\n    severity: critical\n'],
    [0, { actions: ['a', 'b'] }, '    - ops', '      [ a, b ]'],
    [1, { every: '1m' }, "'Doors'", "'Doors', every: 1m"],
    [2, { query: 'U\n| count' }, '|\n      T\n      | take 1', '|-\n      U\n      | count'],
    [2, { query: 'U' }, '|\n      T\n      | take 1', 'U'],
    [0, undefined, / {2}# Ovens.*later\n\n/s, ''],
    [1, undefined, / {2}# Doors.*line\n\n/s, ''],
    [2, undefined, /\n {2}- name: idle.*1m\n/s, ''],
  ])('in rule %i, %j touches nothing else', (place, change, old, replacement) => {
    expect(edited(place, change)).toBe(FILE.replace(old, replacement));
    const windows = (text: string) => text.replaceAll('\n', '\r\n');
    expect(edited(place, change, windows(FILE))).toBe(windows(FILE.replace(old, replacement)));
  });

  it('leaves a rule that is commented out above one that goes', () => {
    const old = '  # - name: old\n  #   query: T\n';
    expect(edited(1, undefined, FILE.replace('  # Doors', `${old}$&`))).toContain(old);
  });

  it('makes any series of edits, in any layout', () => {
    const value = fc.constantFrom(
      undefined,
      'x',
      'a, b: #c',
      'two\n lines\n',
      7,
      ['p', 'q'],
      { low: 1 },
      { high: 'H' },
    );
    const entry = fc.dictionary(fc.constantFrom('name', 'query', 'when', 'actions'), value);
    const steps = fc.array(fc.tuple(fc.nat(3), fc.option(entry, { nil: undefined })), { maxLength: 5 });
    fc.assert(
      fc.property(fc.constantFrom(FILE, ...Object.values(FILES)), steps, (file, changes) => {
        const read = (text: string) => (dataIn('e.yaml', text, ['rules']) ?? []) as object[];
        let text = file;
        for (const [wanted, change] of changes) {
          const rules = read(text);
          const place = Math.min(wanted, rules.length);
          const rule = change && JSON.parse(JSON.stringify({ ...change, table: 'T' }));
          text = withSetting('e.yaml', text, ['rules', place], rule);
          expect(read(text)).toEqual(rules.toSpliced(place, 1, ...(rule ? [rule] : [])));
        }
        for (const comment of file.match(/^#.*/gm) ?? []) expect(text).toContain(comment);
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});
