import fc from 'fast-check';

/** Few enough to repeat, and alike enough to be confused. */
export const KEYS = [
  'a',
  'b',
  'ab',
  '',
  'é',
  'name',
  'names',
  '__proto__',
  'line/1',
  'k'.repeat(127),
  'k'.repeat(128),
  '😀',
];

const space = fc.constantFrom('', '', '', ' ', '\n\t', '\r\n  ');
const hex = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** With no needless escapes, with PHP's, or with nothing else. */
const quoted = (texts) =>
  fc.tuple(texts, fc.nat(5)).map(([text, style]) => {
    if (style === 0) return `"${text.split('').map(hex).join('')}"`;
    return style === 1 ? JSON.stringify(text).replaceAll('/', '\\/') : JSON.stringify(text);
  });

const digits = (maxLength) =>
  fc.string({ unit: fc.constantFrom(...'0123456789'), minLength: 1, maxLength, size: 'max' });

const number = fc.oneof(
  fc.integer({ min: -200, max: 200 }).map(String),
  fc.integer().map((whole) => String(whole / 100)),
  fc.bigInt(-(2n ** 64n), 2n ** 64n).map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc
    .tuple(
      fc.constantFrom('', '-'),
      digits(20),
      fc.option(digits(18)),
      fc.constantFrom('', '', '', 'e2', 'E-3', 'e+400'),
    )
    .map(([sign, whole, fraction, exponent]) => `${sign}${BigInt(whole)}${fraction ? `.${fraction}` : ''}${exponent}`),
  fc.constantFrom(
    '-0',
    '-0.0',
    '1.0',
    '2147483647',
    '2147483648',
    '-2147483649',
    '9007199254740993',
    '9223372036854775807',
  ),
  fc.constantFrom('nan', '-inf', 'Infinity', '+NaN'),
);

const text = fc.oneof(
  fc.string(),
  fc.string({ unit: 'binary', maxLength: 70, size: 'max' }),
  fc.string({ minLength: 120, maxLength: 135, size: 'max' }),
  fc.constantFrom(...KEYS, '\ud83d', 'a\udc00b', '12', '-1.5', 'true', '1.02:03:04', '{"a":[1]}'),
  fc.constantFrom('2025-03-01T10:00:00Z', '2025-03-01 10:00:00.123456789+01:00', '2025-02-30T10:00:00', '2025-03-01'),
  fc.uuid(),
);

const spaced = (part) => fc.tuple(space, part, space).map((parts) => parts.join(''));

/** JSON as devices write it, with repeated keys, every spelling of a number or a text, and `nan`. */
export const { jsonText } = fc.letrec((tie) => ({
  jsonText: spaced(
    fc.oneof(
      { maxDepth: 4 },
      fc.oneof(number, quoted(text), fc.constantFrom('true', 'false', 'null')),
      fc.array(tie('jsonText'), { maxLength: 4 }).map((items) => `[${items}]`),
      fc
        .array(fc.tuple(spaced(quoted(fc.constantFrom(...KEYS))), tie('jsonText')), { maxLength: 6 })
        .map((members) => `{${members.map((member) => member.join(':'))}}`),
    ),
  ),
}));
