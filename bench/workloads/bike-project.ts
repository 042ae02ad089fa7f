import { scratchFolder } from '../sockets/program.js';
import { Packets } from '../sockets/publisher.js';
import { type BikeEvent, eightRules, nestedEvent, schemaScript, stations } from './bikes.js';
import { WHOLE_MESSAGE } from './nested.js';

export const EVENT_TOPICS = 'bikes/+';
export const ALERT_TOPIC = 'alerts';
export const OUTCOME_QUERY = 'print rows = toscalar(Silver | count), bikes = toscalar(Latest | summarize sum(Bikes))';

export interface ProjectOptions {
  /** An outside broker, in place of the embedded one. */
  readonly url?: string;
  readonly memory?: string;
  /** Events are nested, and go whole into a dynamic column. */
  readonly isNested?: boolean;
  /** Each alert goes through the outbox and back to the broker, and not only to standard output. */
  readonly publishesAlerts?: boolean;
}

/** The hot path as a project's folder. Each station has a topic. */
export function bikeProject({ url, memory, isNested, publishesAlerts }: ProjectOptions = {}): string {
  const config = {
    memory,
    sources: [{ name: 'stations', mqtt: { topic: EVENT_TOPICS, url }, table: 'Raw', ...(isNested && WHOLE_MESSAGE) }],
    references: [{ table: 'Stations', file: 'stations.json' }],
    rules: eightRules.map((rule) => ({ ...rule, actions: publishesAlerts ? ['publish'] : [] })),
    actions: { publish: { mqtt: { topic: ALERT_TOPIC, qos: 0, url } } },
  };
  return scratchFolder({
    'edgehouse.json': JSON.stringify(config),
    'schema.kql': schemaScript({ isNested }).replaceAll('\n.', '\n\n.'),
    'stations.json': JSON.stringify(stations()),
  });
}

export function bikePackets(
  events: readonly BikeEvent[],
  qos: 0 | 1,
  { isNested = false, isEchoed = (_index: number): boolean => false } = {},
): Packets {
  const messages = events.map((event, index) => ({
    topic: isEchoed(index) ? ALERT_TOPIC : `bikes/${event.BikepointID}`,
    payload: JSON.stringify(isNested ? nestedEvent(event) : event),
  }));
  return new Packets(messages, qos);
}
