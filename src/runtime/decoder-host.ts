import type { EventEmitter } from 'node:events';
import type { DecoderHost } from '../formats/decoder.js';
import type { HealthHost } from '../health/host.js';
import { throttled } from '../health/log.js';
import type { EngineEvents } from '../storage/host.js';

interface Host extends Pick<HealthHost, 'clock' | 'log' | 'metrics' | 'ledger'> {
  readonly events: EventEmitter<EngineEvents>;
}

export function decoderHostOf(engine: Host): DecoderHost {
  const { clock, metrics, events } = engine;
  let isClosed = false;
  events.once('closing', () => (isClosed = true));
  return {
    clock,
    ledger: (name) => engine.ledger(name),
    warn: throttled(engine.log),
    count: (name, help, labels) => void metrics.counter(name, help).for(labels).value++,
    defined: (source) => void events.emit('defined', source),
    after: (delay, work) => void clock.at(clock.monotonic() + delay, () => isClosed || work()),
    onClosing: (work) => void events.once('closing', work),
  };
}
