// A project is a folder of KQL scripts and settings. It is loaded (load.ts), tried on an empty copy of the database
// (this file, check.ts), and only then applied (apply.ts), so that a mistake is found before anything has changed.
// Replay and rule tests apply it to an engine on a virtual clock.
import { EdgehouseError, invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import type { Database } from '../engine/database/database.js';
import { emptyCopyOf } from '../engine/database/image.js';
import { RuleError } from '../rules/rule-error.js';
import type { Engine } from '../runtime/engine.js';
import type { KeyPath } from '../settings/mistakes.js';
import type { SettingsFile } from '../settings/settings-file.js';
import type { Project } from './load.js';

/** A project tried out on an empty copy of the database. */
export class Trial {
  readonly errors: EdgehouseError[] = [];
  readonly warnings: string[] = [];
  /** Those that the commands give again when they really run. */
  readonly commandWarnings: string[] = [];
  /** The columns of each rule's alerts, where they are known. */
  readonly alertColumns = new Map<string, Schema>();
  readonly database: Database;
  /** The one that is being checked. */
  private setting: { readonly file: SettingsFile; readonly path: KeyPath } | undefined;

  constructor(
    readonly project: Project,
    engine: Engine,
  ) {
    this.database = emptyCopyOf(engine.database, {
      ...engine.database.host,
      commit: (commit) => void this.database.apply(commit),
      restructured: () => {},
      warn: (message) => this.commandWarnings.push(message),
    });
    this.database.onCaution = (reason, span) => {
      const caution = invalid(reason, span);
      const { message } =
        this.setting && !span.source.name ? this.setting.file.errorAt(this.setting.path, caution) : caution;
      if (!this.warnings.includes(message)) this.warnings.push(message);
    };
  }

  /**
   * Runs a check, keeps its error under the file and line of a key, and gives whether it passed. Where that key, or else
   * one of those that the check `reads`, has a variable that is not set, the error would only repeat that.
   */
  at(
    path: KeyPath,
    check: () => unknown,
    file: SettingsFile = this.project.configFile,
    reads?: readonly KeyPath[],
  ): boolean {
    this.setting = { file, path };
    try {
      check();
      return true;
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      const key = error instanceof RuleError ? [...path, ...error.path] : path;
      if (!(reads ?? [key]).some((read) => file.unsetUnder(read))) this.errors.push(file.errorAt(key, error));
      return false;
    } finally {
      this.setting = undefined;
    }
  }
}
