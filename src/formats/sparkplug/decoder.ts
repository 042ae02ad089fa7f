// Sparkplug B is Protocol Buffers over MQTT, with state. A birth names each metric of an edge node or a device, and
// gives it a type and an alias; later messages may carry only the alias. So this decoder, unlike the others, remembers:
// `Nodes` keeps the births in a ledger, follows `seq` and `bdSeq`, and asks for a rebirth when it has lost track. A
// message is read in three steps: its metrics are found (payload.ts), named (definitions.ts) and written (columns.ts).
import { invalid } from '../../core/errors.js';
import { type Schema, TICKS_PER_MILLISECOND, UNIX_EPOCH } from '../../core/types.js';
import type { Decoder, DecoderHost, DecoderOptions, Message } from '../decoder.js';
import { RowWriter } from '../row-writer.js';
import { FIELDS, type Readings, type WriteColumn, writerOfAll } from './columns.js';
import { Definition, Definitions, declarationsOf, UnbornError } from './definitions.js';
import { Nodes } from './nodes.js';
import { DataType, Metric, Payload, Slot } from './payload.js';
import { malformed } from './protobuf.js';
import { parseTopic, type Topic } from './topic.js';
import { Values } from './values.js';

/** The characters of the topics that are kept in their parts. */
const KEPT_TOPICS_LENGTH = 1024 * 1024;
const NO_METRIC = [new Metric()];
const NO_DEFINITION = new Definition('', DataType.Unknown);

export function createSparkplugDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'sparkplug', options);
  const filled = rows.columns.filter(({ path }) => path.length === 0 || FIELDS.includes(`${path[0]}`));
  if (filled.length === 0 && !rows.keepsPayload)
    throw invalid(
      `No column takes a field of Sparkplug. They are ${FIELDS.join(', ')}, and names must match in case too.`,
    );
  for (const column of filled) column.wasFilled = true;
  const { host, source = '' } = options;
  const reader = host && new SparkplugReader(rows, host, Nodes.of(host, source), options);
  const decoder = rows.messageDecoder((_, message) => {
    if (!reader) throw invalid('Sparkplug can be read only from a source.');
    reader.read(message);
    decoder.expandedBytes = reader.payload.expandedBytes;
  });
  return decoder;
}

class SparkplugReader {
  readonly payload = new Payload();
  private readonly writeColumns: WriteColumn;
  private readonly topics = new Map<string, Topic | undefined>();
  private topicsLength = 0;
  private readings: Readings | undefined = undefined;

  constructor(
    private readonly rows: RowWriter,
    private readonly host: DecoderHost,
    private readonly nodes: Nodes,
    private readonly options: DecoderOptions,
  ) {
    this.writeColumns = writerOfAll(rows.columns);
  }

  read(message: Message): void {
    const { nodes, payload } = this;
    const topic = this.topicOf(message.topic ?? '');
    // A command says what a metric should be, and would be taken for what it is.
    if (!topic || topic.kind === 'CMD') {
      nodes.ignored(topic ? 'command' : 'state');
      return;
    }
    payload.read(message.payload);
    if (!message.isRetry) nodes.reply = this.options.reply;
    try {
      if (topic.kind === 'DEATH') this.readDeath(topic, message);
      else this.readMetrics(topic, message);
    } catch (error) {
      if (error instanceof UnbornError && !message.isRetry) nodes.unread(topic, message.receivedAt);
      throw error;
    }
  }

  private readMetrics(topic: Topic, message: Message): void {
    const { nodes, payload } = this;
    const { metrics, count, seq, time } = payload;
    if (count === 0 && seq < 0 && time === 0) throw malformed('it has no metrics, no time and no seq');
    let definitions: Definitions | undefined;
    if (topic.kind === 'BIRTH') {
      const declarations = declarationsOf(metrics.slice(0, count));
      definitions = message.isRetry ? new Definitions(declarations) : nodes.born(topic, declarations, this.bdSeq());
    }
    if (!message.isRetry) nodes.heard(topic, seq, !this.options.hasPartOfFeed);
    definitions ??= nodes.definitionsFor(topic, message.isRetry ? message.receivedAt : undefined);
    const readings = this.startReadings(topic, metrics, count);
    for (let index = 0; index < count; index++) readings.definitions[index] = definitions.resolve(metrics[index]);
    readings.time = time || this.receivedAt(message);
    this.write(readings);
  }

  private readDeath(topic: Topic, message: Message): void {
    const { nodes, payload } = this;
    if (!message.isRetry) {
      if (topic.isOfDevice) nodes.heard(topic, payload.seq, !this.options.hasPartOfFeed);
      else if (!nodes.died(topic, this.bdSeq(), message.payload)) return;
    }
    const readings = this.startReadings(topic, NO_METRIC, 1);
    readings.definitions[0] = NO_DEFINITION;
    // A node's death is its will, which it wrote when it connected.
    readings.time = (topic.isOfDevice && payload.time) || this.receivedAt(message);
    this.write(readings);
  }

  private startReadings(topic: Topic, metrics: readonly Metric[], count: number): Readings {
    const readings = (this.readings ??= {
      topic,
      metrics,
      definitions: [],
      count,
      time: 0,
      seq: 0,
      values: new Values(),
    });
    readings.topic = topic;
    readings.metrics = metrics;
    readings.count = count;
    readings.seq = this.payload.seq;
    readings.values.startMessage();
    return readings;
  }

  private write(readings: Readings): void {
    const { rows } = this;
    if (readings.count === 0) return;
    const first = rows.addRow();
    for (let index = 1; index < readings.count; index++) rows.addRow();
    this.writeColumns(readings, first);
    rows.coverage.isRecordFilled = true;
    if (!rows.coverage.passes()) rows.examine(FIELDS.slice(0, FIELDS.indexOf('Value') + 1).map((name) => [name, []]));
  }

  private bdSeq(): number | undefined {
    const { metrics, count } = this.payload;
    const metric = metrics.find(({ name }, index) => index < count && name === 'bdSeq');
    return metric?.slot === Slot.Long || metric?.slot === Slot.Int ? metric.low >>> 0 : undefined;
  }

  private receivedAt({ receivedAt = this.host.clock.now() }: Message): number {
    return Number((receivedAt - UNIX_EPOCH) / TICKS_PER_MILLISECOND);
  }

  private topicOf(text: string): Topic | undefined {
    const { topics } = this;
    const known = topics.get(text);
    if (known || topics.has(text)) return known;
    const topic = parseTopic(text);
    this.topicsLength += text.length;
    if (this.topicsLength > KEPT_TOPICS_LENGTH) {
      topics.clear();
      this.topicsLength = text.length;
    }
    topics.set(text, topic);
    return topic;
  }
}
