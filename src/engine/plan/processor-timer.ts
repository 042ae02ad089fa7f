/** Until this much has passed on the clock, nobody asks the system for the processor's time. */
const GRACE_MILLISECONDS = 10;

function processorMilliseconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Times work that cannot pause, from the first time that it asks. A busy machine thus refuses no more than an idle one. */
export class ProcessorTimer {
  private start: number | undefined = undefined;
  private processorAtStart: number | undefined = undefined;

  restart(): void {
    this.start = this.processorAtStart = undefined;
  }

  hasPassed(milliseconds: number): boolean {
    const now = performance.now();
    this.start ??= now;
    if (now - this.start < GRACE_MILLISECONDS) return false;
    this.processorAtStart ??= processorMilliseconds();
    return now - this.start > milliseconds && processorMilliseconds() - this.processorAtStart > milliseconds;
  }
}
