import { isDeepStrictEqual } from 'node:util';

/** A part of a running gateway, such as its sources or its actions. */
export interface Service<Settings> {
  /** Takes settings that have passed the project's checks. What has not changed goes on undisturbed. */
  reconfigure(settings: Settings): Promise<void>;
  /** Finishes or saves what is under way. */
  close(): Promise<void>;
}

/** What runs for each entry of a list in the settings. An entry that changes is a new one. */
export class Running<Config, Part extends { readonly config: Config; close(): Promise<void> }> {
  readonly parts = new Set<Part>();

  for(config: Config): Part | undefined {
    return [...this.parts].find((part) => isDeepStrictEqual(part.config, config));
  }

  async closeAllBut(configs: readonly Config[]): Promise<void> {
    const wanted = new Set(configs.map((config) => this.for(config)));
    await Promise.all([...this.parts].map((part) => wanted.has(part) || this.close(part)));
  }

  close(part: Part): Promise<void> {
    this.parts.delete(part);
    return part.close();
  }
}
