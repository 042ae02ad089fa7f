/** A part of a running gateway, such as its sources or its actions. */
export interface Service<Settings> {
  /** Takes settings that have passed the project's checks. What has not changed goes on undisturbed. */
  reconfigure(settings: Settings): Promise<void>;
  /** Finishes or saves what is under way. */
  close(): Promise<void>;
}
