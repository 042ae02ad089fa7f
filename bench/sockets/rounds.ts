import { deepStrictEqual } from 'node:assert';
import { connectAsync } from 'mqtt';
import { plainRules } from '../peers/plain-rules.js';
import { ALERT_TOPIC, bikePackets } from '../workloads/bike-project.js';
import { type BikeEvent, bikeEvents, type Outcome, stations } from '../workloads/bikes.js';
import { inTime } from './program.js';
import { type Packets, Publisher } from './publisher.js';
import type { Target } from './targets.js';

/** Whether its timer or a station's next event comes first depends on the speed of the run, so it is not compared. */
const TIMED_RULE = 'stays-empty';

/** What an alert, or an echoed event, says of itself. */
interface Notice {
  readonly rule?: string;
  readonly object?: string;
  readonly time?: string;
  readonly Timestamp?: string;
}

function describe({ rule, object, time = '' }: Notice): string {
  return `${rule} ${object} ${Date.parse(time)}`;
}

/** A stretch of the stream, and what the rules written by hand make of it. It ends with an event that alerts. */
export interface Round {
  readonly events: readonly BikeEvent[];
  readonly alerts: readonly string[];
  readonly alertingEvents: ReadonlySet<number>;
  readonly outcome: Outcome;
}

/** One stream of events, in rounds. Servers last through all of them, as they are slow until they have warmed up. */
export class Stream {
  private readonly rules = plainRules(stations());
  private readonly roundsTaken = new Map<Target, number>();
  private made = 0;
  private current: Round | undefined;

  constructor(private readonly eventsPerRound: number) {}

  /** The targets must take turns. */
  nextFor(target: Target): Round {
    const taken = this.roundsTaken.get(target) ?? 0;
    this.roundsTaken.set(target, taken + 1);
    if (!this.current || taken === this.made) this.current = this.make();
    return this.current;
  }

  private make(): Round {
    const { eventsPerRound, rules } = this;
    const spare = 10_000;
    const events = bikeEvents(eventsPerRound + spare, this.made++ * (eventsPerRound + spare));
    const alerts: string[] = [];
    const alertingEvents = new Set<number>();
    let count = 0;
    for (; count < eventsPerRound || !alertingEvents.has(count - 1); count++) {
      for (const alert of rules.take(events[count])) {
        if (alert.rule === TIMED_RULE) continue;
        alerts.push(describe(alert));
        alertingEvents.add(count);
      }
    }
    return { events: events.slice(0, count), alerts: alerts.sort(), alertingEvents, outcome: rules.outcome() };
  }
}

/** One round on its way through one target. */
export interface Passage {
  readonly publisher: Publisher;
  readonly packets: Packets;
  /** Resolves with the round's last alert. */
  readonly alerted: Promise<void>;
  /** For each alert, the event that raised it, and when it came by `performance.now()`. */
  arrivals(): { event: number; at: number }[];
  /** Throws unless the alerts and the tables are right. */
  finish(): Promise<void>;
}

async function listen(
  { program, brokerUrl, printsAlerts }: Target,
  hear: (text: string) => void,
): Promise<() => unknown> {
  if (printsAlerts) return program.follow(hear);
  const subscriber = await connectAsync(brokerUrl, { reconnectPeriod: 0, keepalive: 0 });
  await subscriber.subscribeAsync(ALERT_TOPIC);
  subscriber.on('message', (_, payload) => hear(payload.toString()));
  return () => subscriber.endAsync(true);
}

export async function openPassage(target: Target, round: Round, qos: 0 | 1): Promise<Passage> {
  const { events, alerts, alertingEvents } = round;
  const isEcho = target.outcome === undefined;
  const packets = bikePackets(events, qos, {
    isNested: target.isNested,
    isEchoed: (index) => isEcho && alertingEvents.has(index),
  });
  const expected = isEcho ? alertingEvents.size : alerts.length;
  const heard: { text: string; at: number }[] = [];
  const notices = (): Notice[] => heard.map(({ text }) => JSON.parse(text));
  let heardAll = (): void => {};
  const alerted = new Promise<void>((resolve) => (heardAll = resolve));
  const stopListening = await listen(target, (text) => {
    if (!text.includes(TIMED_RULE) && heard.push({ text, at: performance.now() }) === expected) heardAll();
  });
  const publisher = await Publisher.connect(target.brokerUrl);
  // Events are a millisecond apart, so an alert's time tells its event.
  const start = Date.parse(events[0].Timestamp);
  return {
    publisher,
    packets,
    alerted: inTime('the alerts', alerted),
    arrivals: () =>
      notices().map(({ Timestamp = '', time = Timestamp }, index) => ({
        event: Date.parse(time) - start,
        at: heard[index].at,
      })),
    async finish() {
      if (target.outcome) {
        deepStrictEqual(await target.outcome(), round.outcome);
        deepStrictEqual(notices().map(describe).sort(), alerts);
      }
      publisher.close();
      await stopListening();
    },
  };
}
