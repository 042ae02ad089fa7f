import { encodePayload } from 'sparkplug-payload/lib/sparkplugbpayload.js';
import proto from 'sparkplug-payload/lib/sparkplugPayloadProto.js';
import { loadFormat } from '../../src/formats/registry.js';
import { Retry } from '../../src/runtime/dead-letters/retry.js';
import { objectsOf } from '../forward/support.js';
import { inMemory } from '../storage/support.js';

export const TIME = Date.UTC(2026, 2, 1, 10, 0, 0, 123);
export const COLUMNS = `Timestamp: datetime, Group: string, Node: string, Device: string, Message: string, Metric: string,
  Type: string, Value: dynamic, IsHistorical: bool, Properties: dynamic, Metadata: dynamic, Seq: int`;

/** As Eclipse Tahu's JavaScript client encodes it. */
export const tahu = (payload) => Buffer.from(encodePayload({ timestamp: TIME, ...payload }));

/** By the fields of sparkplug_b.proto, for what that client never writes. */
export function raw(payload) {
  const { Payload } = proto.org.eclipse.tahu.protobuf;
  return Buffer.from(Payload.encode(Payload.fromObject({ timestamp: TIME, ...payload })).finish());
}

/** An engine with one Sparkplug source. Give it a rig that has the table already to go on with that. */
export async function plant({ rig = undefined, columns = COLUMNS, script = '', ...more } = {}) {
  await loadFormat('sparkplug');
  rig ??= await inMemory({});
  const { engine } = rig;
  await rig.execute(`.create-merge table T (${columns})\n\n${script}`);
  const asked: string[] = [];
  const options = { source: 'plant', table: 'T', format: 'sparkplug', ...more } as const;
  const inlet = engine.inlet({ ...options, reply: async (topic) => void asked.push(topic) });
  const rows = (query: string) => objectsOf(engine, query);
  return {
    ...rig,
    asked,
    rows,
    /** `path` is the topic after its group. */
    send(path: string, payload: Uint8Array) {
      engine.accept(inlet, { topic: path.includes('STATE') ? path : `spBv1.0/plant/${path}`, payload });
      engine.intake.flush();
    },
    data: async () =>
      (await rows('T | where Message endswith "DATA" | project Text = strcat(Metric, "=", Value)')).map(
        ({ Text }) => Text,
      ),
    reasons: async () => (await rows('DeadLetters')).map(({ Reason }) => Reason),
    retry: () => new Retry(engine, [options], {}).run(),
  };
}
