import type { Moment } from '../../core/clock.js';
import type { Message } from '../../formats/decoder.js';
import type { HealthHost } from '../../health/host.js';
import type { Inlet, InletOptions } from '../../runtime/inlet.js';
import type { Intake } from '../../runtime/intake.js';
import type { Pace } from './channel.js';

/** All that MQTT's sources and connections need of the engine. runtime/engine.ts describes each member. */
export interface MqttHost extends Pace, Pick<HealthHost, 'clock' | 'log' | 'metrics' | 'problems' | 'ledger'> {
  readonly origin: string;
  moment(): Moment;
  readonly intake: Pick<Intake, 'flush' | 'accept' | 'deadLetter'>;
  inlet(options: InletOptions): Inlet;
  accept(inlet: Inlet, message: Message): void;
}
