import { covers, TopicCache, unshared } from '../net/mqtt/topics.js';
import { CLIENT_ID } from '../settings/listen.js';
import type { Grant } from './access.js';

/** What a level of a topic template has before its first placeholder, and after its last. */
const TEMPLATED_LEVEL = /^([^{@]*)[{@](?:.*\}([^{}@]*)$)?/s;

/** The topics on which actions and forwards publish. A placeholder can stand for any text within its level. */
export class ReservedTopics {
  private readonly known: TopicCache<boolean> | undefined;

  constructor(templates: readonly string[]) {
    const patterns = templates.map((template) => template.split('/').map(levelTest));
    const isReserved = (topic: string): boolean => {
      const levels = topic.split('/');
      return patterns.some((tests) => tests.length === levels.length && tests.every((test, at) => test(levels[at])));
    };
    this.known = templates.length > 0 ? new TopicCache(isReserved) : undefined;
  }

  has(topic: string): boolean {
    return this.known?.get(topic) === true;
  }
}

function levelTest(template: string): (level: string) => boolean {
  const [whole, start, end = ''] = TEMPLATED_LEVEL.exec(template) ?? [];
  if (whole === undefined) return (level) => level === template;
  return (level) => level.startsWith(start) && level.endsWith(end);
}

/** Where a topic leads. It changes with the settings. */
export interface TopicRoutes {
  readonly reserved: ReservedTopics;
  tablesOf(topic: string): readonly string[];
}

/** What one MQTT client may publish and subscribe to. */
export class TopicRights {
  /** Why the client id cannot stand in the token's filters. They then allow nothing. */
  readonly clientIdFault: string | undefined;
  private readonly publish: readonly string[] | undefined;
  private readonly subscribe: readonly string[] | undefined;

  constructor(
    readonly grant: Grant,
    clientId: string,
  ) {
    const { publish, subscribe } = grant.confinement;
    const isNamed = [...(publish ?? []), ...(subscribe ?? [])].some((filter) => filter.includes(CLIENT_ID));
    if (isNamed && /[/+#]|^\$|^$/.test(clientId))
      this.clientIdFault = `Its token's topics use ${CLIENT_ID}, so its id cannot be empty, hold /, + or #, or start with $.`;
    const filled = (filters?: readonly string[]): string[] | undefined =>
      filters && (this.clientIdFault ? [] : filters.map((filter) => filter.split(CLIENT_ID).join(clientId)));
    this.publish = filled(publish);
    this.subscribe = filled(subscribe);
  }

  /** Why the client may not publish there, as the end of a sentence. Undefined if it may. */
  publishRefusal(topic: string, routes: TopicRoutes): string | undefined {
    const { roles, confinement } = this.grant;
    const { tables } = confinement;
    if (roles.has('admin')) return undefined;
    if (this.publish) {
      if (!isCovered(this.publish, topic)) return "the topic is not in its token's 'publish' list";
    } else if (!confinement.roles.includes('ingest')) return "its token lacks the role 'ingest'";
    else if (routes.reserved.has(topic)) return 'an action or a forward writes that topic';
    if (!tables) return undefined;
    const reached = routes.tablesOf(topic);
    if (reached.length === 0 && !this.publish) return "no source takes that topic to its token's tables";
    return reached.every((table) => tables.includes(table))
      ? undefined
      : "a source takes that topic outside its token's tables";
  }

  maySubscribe(filter: string): boolean {
    return this.mayReceive(unshared(filter));
  }

  /** It takes a filter too, and then answers for all that this matches. */
  mayReceive(topic: string): boolean {
    return this.subscribe ? isCovered(this.subscribe, topic) : this.grant.roles.has('read');
  }
}

function isCovered(filters: readonly string[], topic: string): boolean {
  for (const filter of filters) if (covers(filter, topic)) return true;
  return false;
}
