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

  /** Its samples are read when it is shown. */
  gauge(name: string, help: string, samples: Metric['samples']): void {
    this.add({ name, help, type: 'gauge', samples });
  }

  /** Takes the place of an earlier metric of the same name. */
  add<T extends Metric>(metric: T): T {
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
