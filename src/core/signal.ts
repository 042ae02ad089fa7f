/** A promise that is settled from outside. */
export class Signal {
  resolve: () => void = () => {};
  private fail: (error: Error) => void = () => {};
  readonly promise = new Promise<void>((resolve, reject) => {
    this.resolve = resolve;
    this.fail = reject;
  });

  /** It is no fault if nobody waits. */
  reject(error: Error): void {
    this.promise.catch(() => {});
    this.fail(error);
  }
}
