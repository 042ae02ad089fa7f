import type { Ticks } from '../core/types.js';
import { Episode } from './episode.js';
import type { Finding } from './problems.js';

interface Failure {
  readonly episode: Episode;
  readonly finding: Finding;
}

/** Things that fail as they run, each by a key, until they have worked again or a definition has changed. */
export class Failures {
  private readonly byKey = new Map<string, Failure>();
  private knownVersion = 0;

  constructor(
    private readonly uptime: () => Ticks,
    /** Changes with the definitions. */
    private readonly version: () => number,
  ) {}

  get isEmpty(): boolean {
    return this.byKey.size === 0;
  }

  failed(key: string, finding: Finding): void {
    this.forgetOutdated();
    const now = this.uptime();
    const episode = this.byKey.get(key)?.episode ?? new Episode(now);
    episode.failed(now);
    this.byKey.set(key, { episode, finding });
  }

  worked(key: string): void {
    this.byKey.get(key)?.episode.worked();
  }

  forget(key: string): void {
    this.byKey.delete(key);
  }

  *findings(): Generator<Finding> {
    this.forgetOutdated();
    const now = this.uptime();
    for (const [key, { episode, finding }] of this.byKey) {
      if (episode.isForgotten(now)) this.byKey.delete(key);
      else if (!episode.isOver(now)) yield finding;
    }
  }

  private forgetOutdated(): void {
    const version = this.version();
    if (version !== this.knownVersion) this.byKey.clear();
    this.knownVersion = version;
  }
}
