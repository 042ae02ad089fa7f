import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import * as z from 'zod';
import { EdgehouseError } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import { diskInput, formatOf, statOfFile } from '../formats/files/input.js';
import { formatIsoDatetime } from '../values/datetime.js';
import { type DatedFile, DatedPath, isDated } from './dated-path.js';
import { type Bookmark, defineOrigin, type Origin, type OriginContext, type Version } from './origin.js';

/** A file that replaces a loaded version must have been left alone this long. */
const QUIET_MILLISECONDS = 500;

export const fileOrigin = defineOrigin({
  settings: z.string().describe('A path, which may have {date} and {time} in it.'),
  describe: () => 'from a file',
  create(file, context) {
    if (context.config.format === undefined) formatOf(file);
    if (isDated(file)) return new DatedOrigin(context);
    return { latest: (loaded, signal) => versionOf(context, file, loaded, signal) };
  },
});

async function versionOf(
  { directory, config, isLive }: OriginContext,
  name: string,
  loaded: Bookmark | undefined,
  signal: AbortSignal,
  time?: string,
): Promise<Version | undefined> {
  const path = resolve(directory, name);
  const tagNow = async (): Promise<string> => {
    const { size, mtimeMs, ctimeMs } = await statOfFile(path, name);
    return [name, size, mtimeMs, ctimeMs].join(' ');
  };
  const tag = await tagNow();
  if (tag === loaded?.tag) return undefined;
  const confirm = async (): Promise<void> => {
    if ((await tagNow()) !== tag) throw new EdgehouseError('unavailable', `${name} is still being written.`);
  };
  if (loaded && isLive) {
    const age = Date.now() - (await statOfFile(path, name)).ctimeMs;
    if (Math.abs(age) < QUIET_MILLISECONDS) await setTimeout(QUIET_MILLISECONDS - age, undefined, { signal });
    await confirm();
  }
  return { bookmark: { tag, time }, input: await diskInput(path, name, config.format), confirm };
}

/** The newest file whose time has come. The table never goes back to an older one. */
class DatedOrigin implements Origin {
  nextChange: Ticks | undefined;
  private readonly path: DatedPath;
  private files: readonly DatedFile[] | undefined;
  private lastReported: string | undefined;

  constructor(private readonly context: OriginContext) {
    this.path = new DatedPath(context.directory, context.config);
  }

  async latest(loaded: Bookmark | undefined, signal: AbortSignal): Promise<Version | undefined> {
    const { clock, config, isLive } = this.context;
    const earlier = this.files;
    const files = (this.files = earlier && !isLive ? earlier : await this.path.list());
    const now = clock.now();
    this.nextChange = files.find(({ time }) => time > now)?.time;
    const due = files.findLast(({ time }) => time <= now);
    // A version dated after now was loaded under a wrong clock, and must not block the right one.
    const loadedTime = loaded?.time === undefined || BigInt(loaded.time) > now ? undefined : BigInt(loaded.time);
    if (loadedTime !== undefined && earlier && earlier !== files) this.reportBackDated(earlier, files, loadedTime);
    if (loadedTime !== undefined && (!due || due.time < loadedTime)) return undefined;
    if (!due) {
      const first = files.length > 0 ? `The first is ${files[0].name}.` : 'Check the path, dateFormat and timeFormat.';
      const reason = `No file matches ${config.file} with a time up to ${formatIsoDatetime(now)}. ${first}`;
      throw new EdgehouseError('unavailable', reason);
    }
    const version = await versionOf(this.context, due.name, loaded, signal, String(due.time));
    if (version && due.time === loadedTime && version.bookmark.tag !== this.lastReported) {
      this.lastReported = version.bookmark.tag;
      this.warn(`${due.name} was overwritten, and is read again.`);
    }
    return version;
  }

  private reportBackDated(earlier: readonly DatedFile[], files: readonly DatedFile[], loadedTime: Ticks): void {
    const known = new Set(earlier.map(({ name }) => name));
    for (const { name, time } of files) {
      if (time < loadedTime && !known.has(name))
        this.warn(`${name} is back-dated: it is older than the version in use, and is ignored.`);
    }
  }

  private warn(message: string): void {
    this.context.log('warn', message, { table: this.context.config.table });
  }
}
