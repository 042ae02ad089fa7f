import { messageOf } from '../core/errors.js';
import type { Log } from '../health/log.js';
import type { Problems, ProblemTraits } from '../health/problems.js';
import { type Redact, redactorFor } from './secrets.js';

/** The failures in a row of one source or forward, as a problem in health and as a few lines in the log. */
export class ConnectorStatus {
  failures = 0;
  /** That of the latest failure, until it works again. */
  reason: string | undefined;
  readonly redact: Redact;
  private readonly subject: string;
  private readonly title: string;
  private loggedReason: string | undefined;

  constructor(
    private readonly host: { readonly log: Log; readonly problems: Problems },
    { role, name, settings }: { readonly role: string; readonly name: string; readonly settings: unknown },
    private readonly traits?: ProblemTraits,
  ) {
    this.subject = `${role} ${name}`;
    this.title = `The ${role} '${name}'`;
    this.redact = redactorFor(settings);
  }

  failed(error: unknown): void {
    const reason = this.redact(messageOf(error));
    const count = ++this.failures;
    // Days offline must not fill the log: it hears of the 1st, 2nd, 4th, 8th failure and so on, if the reason is new.
    if ((count & (count - 1)) === 0 && reason !== this.loggedReason) {
      this.host.log('warn', `${this.title} will try again. ${reason}`);
      this.loggedReason = reason;
    }
    this.reason = reason;
  }

  worked(): void {
    if (this.failures > 0) this.host.log('info', `${this.title} works again.`);
    this.failures = 0;
    this.reason = this.loggedReason = undefined;
  }

  /** Shows a cause in health or, without one, clears the problem. */
  report(cause: string | undefined): void {
    if (cause === undefined) this.host.problems.clear(this.subject);
    else this.host.problems.report(this.subject, `${this.title} is failing. ${cause}`, this.traits);
  }
}
