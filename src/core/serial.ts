/** Runs asynchronous work one piece at a time, in the order in which it is given. */
export class Serial {
  private last: Promise<unknown> = Promise.resolve();

  run<T>(work: () => Promise<T>): Promise<T> {
    const done = this.last.then(work);
    // It keeps neither a failure, which would stop what follows, nor a result, which may be large.
    this.last = done.then(forget, forget);
    return done;
  }
}

function forget(): void {}
