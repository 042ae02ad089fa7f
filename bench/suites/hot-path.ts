import { Packr } from 'msgpackr';
import { type Attempt, type Figure, nanosecondsEach, race, ratio, type Times } from '../measure.js';
import { type BikeEvent, expectedOutcome, jsonMessages, openCity, untidyMessages } from '../workloads/bikes.js';
import { BATCH, fedBy, feed, pipeline, ROUND_EVENTS } from '../workloads/pipeline.js';

const ROUNDS = 15;

/** Reads every message, keeps nothing, and gives the outcome that the pipeline has to match. */
function parsingAlone<T>(messages: readonly T[], parse: (message: T) => BikeEvent): Attempt {
  return {
    run() {
      let bikes = 0;
      for (const message of messages) bikes += parse(message).No_Bikes;
      return bikes;
    },
    result: () => expectedOutcome(messages.map((message) => parse(message))),
  };
}

function parsingBytes(messages: readonly Buffer[]): Attempt {
  return parsingAlone(messages, (message) => JSON.parse(message.toString()));
}

function costs(ours: Times, theirs: Times): string {
  return `${nanosecondsEach(ours, ROUND_EVENTS)} an event against ${nanosecondsEach(theirs, ROUND_EVENTS)}`;
}

function speed(work: string, ours: Times, theirs: Times, atLeast?: number): Figure {
  return { work, ...ratio(theirs, ours), atLeast, detail: costs(ours, theirs) };
}

export async function json(): Promise<Figure[]> {
  const messages = feed();
  const times = await race(
    {
      bytes: fedBy(messages, parsingBytes),
      strings: fedBy(messages, (round) => parsingAlone(round.map(String), JSON.parse)),
      ours: pipeline(await openCity(), messages),
    },
    ROUNDS,
  );
  return [
    speed('Hot path, against JSON.parse of the same bytes', times.ours, times.bytes, 1.25),
    speed('Hot path, against JSON.parse of ready-made strings', times.ours, times.strings),
  ];
}

export async function untidyJson(): Promise<Figure[]> {
  const messages = feed(untidyMessages);
  const ours = pipeline(await openCity({ hasTrace: true }), messages);
  const times = await race({ bytes: fedBy(messages, parsingBytes), ours }, ROUNDS);
  return [speed('Hot path on untidy JSON, against JSON.parse', times.ours, times.bytes, 0.85)];
}

export async function messagePack(): Promise<Figure[]> {
  const packr = new Packr({ useRecords: false });
  const messages = feed((events) => events.map((event) => Buffer.from(packr.pack(event))));
  const unpack = fedBy(messages, (round) => parsingAlone(round, (message) => packr.unpack(message)));
  const times = await race(
    { unpack, ours: pipeline(await openCity(), messages, BATCH, { format: 'msgpack' }) },
    ROUNDS,
  );
  return [speed("Hot path on MessagePack, against msgpackr's unpack", times.ours, times.unpack, 1.5)];
}

export async function singleEvents(): Promise<Figure[]> {
  const messages = feed(jsonMessages);
  const { bytes, ours } = await race({
    bytes: fedBy(messages, parsingBytes),
    ours: pipeline(await openCity(), messages, 1),
  });
  return [
    {
      work: 'Cost of one event at a time, against JSON.parse',
      ...ratio(ours, bytes),
      atMost: 7,
      detail: costs(ours, bytes),
    },
  ];
}
