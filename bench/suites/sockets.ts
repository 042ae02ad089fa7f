import { type Contender, type Figure, median, race, ratio, summary, type Times } from '../measure.js';
import { nodeRed } from '../peers/node-red.js';
import { TILES, watchQueries } from '../sockets/dashboard.js';
import { mosquitto } from '../sockets/mosquitto.js';
import { Publisher } from '../sockets/publisher.js';
import { openPassage, Stream } from '../sockets/rounds.js';
import { edgehouse, idleBroker, type Target } from '../sockets/targets.js';
import { bikePackets, EVENT_TOPICS } from '../workloads/bike-project.js';
import { bikeEvents } from '../workloads/bikes.js';

const EVENTS = 300_000;
const NODE_RED_EVENTS = 150_000;
const IN_FLIGHT = 1000;
const ROUNDS = 5;
/** As deploy/edgehouse.service has it. */
const UNIT_VARIABLES = { MALLOC_MMAP_THRESHOLD_: '131072' };

interface Flood {
  readonly qos?: 0 | 1;
  /** Starts something that runs beside the load, and gives the function that ends it. */
  readonly beside?: () => Promise<() => void>;
}

/** From the first byte that is published to the last alert that is heard. Every round's results are checked. */
function flood(stream: Stream, target: Target, { qos = 0, beside }: Flood = {}): Contender {
  return async () => {
    const { publisher, packets, alerted, finish } = await openPassage(target, stream.nextFor(target), qos);
    let endBeside: (() => void) | undefined;
    return {
      async run() {
        endBeside = await beside?.();
        await Promise.all([publisher.send(packets, IN_FLIGHT), alerted]);
      },
      async close() {
        await finish();
        endBeside?.();
      },
    };
  };
}

function rate(work: string, ours: Times, theirs: Times, atLeast?: number, events = EVENTS): Figure {
  const perSecond = (times: Times): string => `${Math.round(events / median(times))},000`;
  const detail = `${perSecond(ours)} events a second against ${perSecond(theirs)}`;
  return { work, ...ratio(theirs, ours), atLeast, detail };
}

export async function embeddedBroker(): Promise<Figure[]> {
  const stream = new Stream(EVENTS);
  const { printed, published, idle } = await race(
    {
      printed: flood(stream, await edgehouse()),
      published: flood(stream, await edgehouse({ publishesAlerts: true })),
      idle: flood(stream, await idleBroker()),
    },
    ROUNDS,
  );
  return [
    rate('Socket to printed alert, QoS 0, durable, against an aedes that does nothing', printed, idle, 0.6),
    rate('The same with an MQTT action, which delivers an alert for every 35 events', published, idle),
  ];
}

export async function durableQos1(): Promise<Figure[]> {
  const stream = new Stream(EVENTS);
  const { durable, memory } = await race(
    {
      durable: flood(stream, await edgehouse(), { qos: 1 }),
      memory: flood(stream, await edgehouse({}, { flags: ['--memory'] }), { qos: 1 }),
    },
    ROUNDS,
  );
  return [rate('Durable QoS 1 with 1,000 in flight, against --memory', durable, memory, 0.6)];
}

/** The console asks less often than this, and less often still when a query is slow. */
export async function openConsole(): Promise<Figure[]> {
  const stream = new Stream(EVENTS);
  // One server takes both, since two of them differ by more than what is measured here.
  const target = await edgehouse();
  const { open, closed } = await race({
    open: flood(stream, target, { beside: () => watchQueries(target.server, TILES) }),
    closed: flood(stream, target),
  });
  return [rate('Ingestion under a dashboard of eight tiles, each once a second, against none', open, closed, 0.9)];
}

/** What the broker alone allows: until a subscriber that reads nothing of the events has all their bytes. */
function brokerAlone(brokerUrl: string, isNested: boolean): Contender {
  const packets = bikePackets(bikeEvents(NODE_RED_EVENTS), 0, { isNested });
  return async () => {
    const [publisher, subscriber] = [await Publisher.connect(brokerUrl), await Publisher.connect(brokerUrl)];
    await subscriber.subscribe(EVENT_TOPICS);
    return {
      run: () => Promise.all([subscriber.discard(packets), publisher.send(packets)]),
      close: () => [publisher, subscriber].map((client) => client.close()),
    };
  };
}

const NODE_RED_SETUPS = {
  flat: { work: 'flat events', isNested: false, isNoDelay: false, atLeast: 5 },
  nested: { work: 'nested events', isNested: true, isNoDelay: false, atLeast: 5 },
  noDelay: { work: 'flat events and set_tcp_nodelay', isNested: false, isNoDelay: true, atLeast: undefined },
};

/** Edgehouse keeps every row on disk, and Node-RED keeps none. */
export async function againstNodeRed(setup: keyof typeof NODE_RED_SETUPS): Promise<Figure[]> {
  const { work, isNested, isNoDelay, atLeast } = NODE_RED_SETUPS[setup];
  const stream = new Stream(NODE_RED_EVENTS);
  const brokers = await Promise.all(Array.from({ length: 4 }, () => mosquitto({ isNoDelay })));
  const project = { memory: '64MB', isNested, publishesAlerts: true };
  const targets = [
    await edgehouse({ ...project, url: brokers[0].url }),
    await edgehouse({ ...project, url: brokers[1].url }, { variables: UNIT_VARIABLES }),
    await nodeRed(brokers[2].url, isNested),
  ];
  const resident = targets.map((): number[] => []);
  const [ours, asUnit, theirs] = targets.map((target, index) =>
    flood(stream, target, { beside: async () => () => resident[index].push(target.program.residentMegabytes()) }),
  );
  const times = await race({ ours, asUnit, theirs, alone: brokerAlone(brokers[3].url, isNested) }, ROUNDS);
  for (const { program } of targets) await program.stop();
  for (const broker of brokers) await broker.stop();
  const againstTheirs = (name: string, contender: Times, target?: number): Figure =>
    rate(name, contender, times.theirs, target, NODE_RED_EVENTS);
  const unitSpeed = ratio(times.ours, times.asUnit).value.toFixed(2);
  return [
    againstTheirs(`Socket to published alert behind Mosquitto, ${work}, against Node-RED`, times.ours, atLeast),
    againstTheirs('Mosquitto alone, to a subscriber that does nothing, against Node-RED', times.alone),
    {
      work: 'Resident memory under that load, with a budget of 64 MB',
      ...summary(resident[0]),
      unit: 'MB',
      atMost: atLeast && 150,
      detail: `Node-RED has ${Math.round(median(resident[2]))} MB`,
    },
    {
      work: "The same with the systemd unit's setting for glibc",
      ...summary(resident[1]),
      unit: 'MB',
      detail: `At ${unitSpeed} of the speed`,
    },
  ];
}
