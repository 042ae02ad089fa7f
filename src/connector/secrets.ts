const SECRET_KEY = /(?:password|secret|token|connectionString|headers)$/i;
/** A shorter value would be found by chance in ordinary words. */
const SHORTEST_SECRET = 6;

export type Redact = (text: string) => string;

/**
 * Takes the secrets of some settings out of an error's message, which is logged, stored and shown to every reader.
 * A secret is the password in a URL, or any text under a key that ends as `SECRET_KEY` says.
 */
export function redactorFor(settings: unknown): Redact {
  const secrets = [...secretsIn(settings)]
    .filter(([, secret]) => secret.length >= SHORTEST_SECRET)
    .sort(([, first], [, second]) => second.length - first.length);
  return (text) => secrets.reduce((safe, [key, secret]) => safe.replaceAll(secret, `[${key}]`), text);
}

function* secretsIn(value: unknown, secretKey?: string): Generator<[key: string, secret: string]> {
  if (typeof value === 'string') {
    if (secretKey) yield [secretKey, value];
    else if (URL.canParse(value)) yield ['password', new URL(value).password];
  } else if (typeof value === 'object' && value !== null) {
    for (const [key, inner] of Object.entries(value)) yield* secretsIn(inner, SECRET_KEY.test(key) ? key : secretKey);
  }
}
