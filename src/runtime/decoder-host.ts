import type { DecoderHost } from '../formats/decoder.js';
import { throttled } from '../health/log.js';
import type { StorageHost } from '../storage/host.js';

export function decoderHostOf(engine: StorageHost): DecoderHost {
  const { clock, metrics, events } = engine;
  let isClosed = false;
  events.once('closing', () => (isClosed = true));
  return {
    clock,
    ledger: (name) => engine.ledger(name),
    warn: throttled(engine.log),
    count: (name, help, labels) => metrics.count(name, help, labels),
    defined: (source) => void events.emit('defined', source),
    after: (delay, work) => void clock.at(clock.monotonic() + delay, () => isClosed || work()),
    onClosing: (work) => void events.once('closing', work),
  };
}
