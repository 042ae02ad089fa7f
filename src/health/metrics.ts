export type Labels = Readonly<Record<string, string>>;

export interface Sample {
  readonly labels: Labels;
  value: number;
}

export interface Metric {
  readonly name: string;
  readonly help: string;
  readonly type: 'counter' | 'gauge';
  samples(): Iterable<Sample>;
}

/** A counter for each set of labels. Hot paths keep the sample and add to its value. */
export class Counter implements Metric {
  readonly type = 'counter';
  private readonly byLabels = new Map<string, Sample>();

  constructor(
    readonly name: string,
    readonly help: string,
  ) {}

  for(labels: Labels = {}): Sample {
    const key = JSON.stringify(labels);
    const sample = this.byLabels.get(key) ?? { labels, value: 0 };
    this.byLabels.set(key, sample);
    return sample;
  }

  samples(): Iterable<Sample> {
    return this.byLabels.values();
  }
}

/** What `/metrics` and the console show. Labels come from the configuration, never from the data. */
export class Metrics {
  private readonly byName = new Map<string, Metric>();

  counter(name: string, help: string): Counter {
    const known = this.byName.get(name);
    return known instanceof Counter ? known : this.add(new Counter(name, help));
  }

  /** Adds one to a counter, for what happens seldom. */
  count(name: string, help: string, labels?: Labels): void {
    this.counter(name, help).for(labels).value++;
  }

  /**
   * A metric that is read when it is shown: one number, or a sample for each set of labels.
   * A name that ends in `_total` is shown as a counter.
   */
  gauge(name: string, help: string, read: () => number | Sample[]): void {
    const samples = (): Sample[] => {
      const value = read();
      return typeof value === 'number' ? [{ labels: {}, value }] : value;
    };
    this.add({ name, help, type: name.endsWith('_total') ? 'counter' : 'gauge', samples });
  }

  /** Takes the place of an earlier metric of the same name. */
  private add<T extends Metric>(metric: T): T {
    this.byName.set(metric.name, metric);
    return metric;
  }

  named(name: string): Metric | undefined {
    return this.byName.get(name);
  }

  all(): Iterable<Metric> {
    return this.byName.values();
  }
}
