import type { Publisher } from '../../connector/connector.js';
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { loadFormat } from '../../formats/registry.js';
import type { Inlet } from '../../runtime/inlet.js';
import { inletOptionsOf } from '../../sources/settings.js';
import type { MqttHost } from './host.js';
import type { Receiver } from './link.js';
import { type Receipts, RetainedFilter } from './memory.js';
import type { Publish } from './packets.js';
import { attributesOf, type MqttSourceConfig, mqttSource } from './source.js';
import { sparkplugOptionsOf } from './sparkplug.js';
import { checkTopic, isShared, receives, TopicCache } from './topics.js';
import type { UnmatchedTopics } from './unmatched.js';

export interface OpenSource {
  readonly config: MqttSourceConfig;
  readonly inlet: Inlet;
  /** Whether storing a publication of this origin would close a loop. */
  readonly leadsTo: (origin: string) => boolean;
}

/** Throws if a source's table, mapping or metadata column does not exist. */
export async function openSources(
  engine: MqttHost,
  configs: readonly MqttSourceConfig[],
  leadsTo: ((table: string, origin: string) => boolean) | undefined,
  publisher: Publisher,
): Promise<OpenSource[]> {
  for (const { format = 'json' } of configs) await loadFormat(format);
  return configs.map((config) => ({
    config,
    leadsTo: (origin) => leadsTo?.(config.table, origin) === true,
    inlet: engine.inlet({ ...inletOptionsOf(config, mqttSource), ...sparkplugOptionsOf(config, publisher) }),
  }));
}

interface Target extends Pick<OpenSource, 'inlet' | 'leadsTo'> {
  readonly retainedFilter: RetainedFilter | undefined;
}

/** Hands the messages of one broker to the sources whose filters they match. */
export class Dispatcher {
  private sources: readonly OpenSource[] = [];
  private readonly targets = new TopicCache((topic) => this.targetsOf(topic));

  constructor(
    private readonly engine: MqttHost,
    private readonly unmatched: UnmatchedTopics,
    /** A message that no source takes is not lost if one of the broker's own clients gets it, or if it is an echo. */
    private readonly reachesSubscriber: (message: Publish) => boolean = () => false,
  ) {}

  use(sources: readonly OpenSource[]): void {
    this.sources = sources;
    this.targets.clear();
    this.unmatched.forget((topic) => this.targets.get(topic).length > 0);
  }

  /** Where the messages of a topic go. Throws if it is not a valid topic. */
  tablesOf(topic: string, origin?: string): string[] {
    return this.takersOf(topic, origin).map(({ inlet }) => inlet.options.table);
  }

  /** Whether a source would have to pass over a publication. */
  wouldLoop(topic: string, origin: string): boolean {
    return this.targets.get(topic).some(({ leadsTo }) => leadsTo(origin));
  }

  /** Has the sources that passed over an echo know it again, when their broker sends it as retained. */
  notePassedOver(echo: Publish, origin: string): void {
    for (const { leadsTo, retainedFilter } of this.targets.get(echo.topic)) {
      if (!leadsTo(origin)) continue;
      retainedFilter?.see(echo);
      retainedFilter?.settled();
    }
  }

  /**
   * False if the engine cannot take the message now. Throws if its topic is not valid.
   * `stored` is called in the turn that stores it for its last source, unless it is for none.
   */
  offer(message: Publish, stored?: () => void): boolean {
    const { engine } = this;
    const matching = this.takersOf(message.topic, message.origin);
    if (matching.length === 0) {
      if (!this.reachesSubscriber(message)) this.unmatched.add(message);
      return true;
    }
    if (engine.congestion) return false;
    if (engine.refusal !== undefined) return this.refuse(matching[0], message);
    const targets = message.retained ? newTo(matching, message) : matching;
    const each = stored && afterCalls(targets.length, stored);
    for (const target of targets) this.accept(target, message, each);
    return true;
  }

  private takersOf(topic: string, origin: string | undefined): Target[] {
    const targets = this.targets.get(topic);
    return origin === undefined ? targets : outsideLoop(targets, origin);
  }

  /** The engine counts the refusal as it throws. */
  private refuse({ inlet }: Target, message: Publish): boolean {
    try {
      this.engine.accept(inlet, message);
      return true;
    } catch {
      return false;
    }
  }

  private accept({ inlet, retainedFilter }: Target, message: Publish, stored: (() => void) | undefined): void {
    const { intake } = this.engine;
    const settled =
      retainedFilter && stored ? both(retainedFilter.settled, stored) : (retainedFilter?.settled ?? stored);
    retainedFilter?.see(message);
    if (message.isCut || message.payload.length > limits.messageBytes) {
      const { reason } = overLimit('The size of the message in bytes', limits.messageBytes);
      const empty = { topic: message.topic, payload: Buffer.alloc(0) };
      intake.deadLetter({ ...inlet.options, message: empty, reason, isStored: false }, settled);
    } else if (message.properties && inlet.options.metadata)
      intake.accept(inlet, { ...message, attributes: attributesOf(message.properties) }, settled);
    else intake.accept(inlet, message, settled);
  }

  private targetsOf(topic: string): Target[] {
    checkTopic(topic);
    const matching = this.sources.filter(({ config }) => receives(config.mqtt.topic, topic));
    return matching.map(({ config: { name, mqtt }, inlet, leadsTo }) => {
      // The embedded broker hands each message over once, and a shared subscription gets no retained ones.
      const canRepeat = mqtt.url !== undefined && !isShared(mqtt.topic);
      return {
        inlet,
        leadsTo,
        retainedFilter: canRepeat ? new RetainedFilter(RetainedFilter.ledgerOf(this.engine), name, topic) : undefined,
      };
    });
  }
}

// These two stand apart because a closure would make every call of their callers allocate.
function newTo(targets: Target[], retained: Publish): Target[] {
  return targets.filter(({ retainedFilter }) => !retainedFilter?.repeats(retained.payload));
}

function outsideLoop(targets: Target[], origin: string): Target[] {
  return targets.filter(({ leadsTo }) => !leadsTo(origin));
}

function afterCalls(count: number, action: () => void): () => void {
  let remaining = count;
  return () => {
    if (--remaining === 0) action();
  };
}

function both(first: () => void, second: () => void): () => void {
  return () => {
    first();
    second();
  };
}

export interface Session {
  /** Tells it from every other session, on any broker. */
  readonly name: string;
  /** Whether its sender may come back to it after a restart. */
  readonly isLasting: boolean;
}

/** Offers each message of a session once, however often it is sent at QoS 2. */
export function receiverFor({ name, isLasting }: Session, receipts: Receipts, offer: Dispatcher['offer']): Receiver {
  function offerOnce(message: Publish): boolean {
    if (receipts.has(name, message)) return true;
    // A full batch is stored during the offer, so the receipt comes first.
    receipts.add(name, message);
    let isTaken = false;
    try {
      isTaken = offer(message, isLasting ? (): void => receipts.persist(name, message.id) : undefined);
      return isTaken;
    } finally {
      if (!isTaken) receipts.release(name, message.id);
    }
  }
  return {
    publish: (message) => (message.qos < 2 ? offer(message) : offerOnce(message)),
    release: (id) => receipts.release(name, id),
  };
}
