import type { Engine } from '../../runtime/engine.js';

const AGE_UNITS = Object.entries({ days: 86_400, hours: 3600, minutes: 60 });

/** A console may hang on a wall for all to see. The log has the addresses. A pattern such as `mqtt://HOST:PORT` stays. */
export function withoutUrls(text: string): string {
  return text
    .replace(/(?<=\bbroker) (?:mqtt|ws)s?:\/\/\S+/g, '')
    .replace(/\b[a-z][a-z\d+]{1,20}:\/\/(?!HOST:PORT(?:\/PATH)?[,.]?(?:\s|$))\S*[^\s.,:;]/gi, (_, at: number) =>
      at === 0 ? 'The server' : 'the server',
    );
}

/** Leaves out the lines of an error that quote KQL, into which a secret may have been put. */
export function withoutExcerpts(text: string): string {
  return text.replace(/\n +(?! |at ).*/g, '');
}

/** For the banners. */
export function problemTexts({ problems }: Engine): string[] {
  return problems.review().map((problem) => withoutUrls(problem.cause) + ageText(problems.ageOf(problem)));
}

/** In coarse steps, since a screen reader reads a banner out again at each change. */
function ageText(seconds: number): string {
  const [unit, length] = AGE_UNITS.find(([, each]) => seconds >= 2 * each) ?? [];
  return length ? ` This has lasted ${Math.floor(seconds / length)} ${unit}.` : '';
}

/** The cause of each problem, by its name and by those of the sources that it affects. */
export function problemsOf({ problems }: Engine): Map<string, string> {
  const causes = new Map<string, string>();
  for (const { name, cause, sources } of problems.review()) {
    for (const key of [name, ...sources.map((source) => `source ${source}`)]) causes.set(key, withoutUrls(cause));
  }
  return causes;
}
