import type { Ticks } from '../../core/types.js';
import { datetimeFromEpoch } from '../../formats/epoch.js';
import { bagOfPairs } from '../../values/dynamic.js';
import type { Value } from '../../values/value.js';
import type { KafkaRecord } from './records.js';

/** What `metadata` can take of a record. Each is worked out only if a column asks for it. */
export class RecordAttributes {
  readonly [name: string]: Value;
  readonly #record: KafkaRecord;

  constructor(
    readonly partition: number,
    record: KafkaRecord,
  ) {
    this.#record = record;
  }

  get offset(): bigint {
    return this.#record.offset;
  }

  get timestamp(): Ticks | null {
    const { time } = this.#record;
    return time < 0 ? null : datetimeFromEpoch(BigInt(time), 'milliseconds');
  }

  get key(): string {
    return this.#record.key.toString();
  }

  get keyBase64(): string {
    return this.#record.key.toString('base64');
  }

  get headers(): Value {
    const { headers } = this.#record;
    return headers.length === 0 ? null : bagOfPairs(headers.map(([name, value]) => [`${name}`, `${value}`]));
  }
}
