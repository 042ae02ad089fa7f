// The server is everything that listens: HTTP routes, WebSockets and the embedded broker, behind one set of tokens.
// Nothing listens before the first settings, and a reload keeps each listener whose address has not changed, so that
// its clients stay connected.
import type { Publication, Publisher } from '../connector/connector.js';
import type { Service } from '../connector/reload.js';
import { EdgehouseError } from '../core/errors.js';
import { isLoopback } from '../net/address.js';
import { type OpenSource, openSources } from '../net/mqtt/dispatcher.js';
import { Receipts } from '../net/mqtt/memory.js';
import type { Publish } from '../net/mqtt/packets.js';
import { brokerIsOff } from '../net/mqtt/publishing.js';
import type { Remotes } from '../net/mqtt/remotes.js';
import { checkTopic } from '../net/mqtt/topics.js';
import { UnmatchedTopics } from '../net/mqtt/unmatched.js';
import type { Engine } from '../runtime/engine.js';
import type { Access } from './access.js';
import type { BrokerService } from './broker/service.js';
import type { Route } from './http/router.js';
import { HttpServer } from './http/server.js';
import { kustoRoutes } from './kusto/routes.js';
import { tryEndpoint } from './listener.js';
import { type NetworkPlan, type NetworkSettings, planNetwork } from './plan.js';
import { QueryGate } from './query-gate.js';
import { rowRoutes } from './routes/rows.js';
import { type RulePresenter, ruleRoutes } from './routes/rules.js';
import { statusRoutes } from './routes/status.js';

interface Setup {
  readonly settings: NetworkSettings;
  readonly plan: NetworkPlan;
  readonly sources: readonly OpenSource[];
}

/**
 * It takes routes, and listens only from its first `reconfigure`: a broker that listened before its sources were in
 * place would acknowledge messages and store none. MQTT's code is loaded only when a setting or a message calls for it.
 */
export class Network implements Service<NetworkSettings>, Publisher {
  readonly gate = new QueryGate();
  readonly routes: Route[];
  readonly receipts: Receipts;
  /** Those of all brokers. */
  readonly unmatched: UnmatchedTopics;
  private http: HttpServer | undefined;
  mqtt: BrokerService | undefined;
  private remotes: Promise<Remotes> | undefined;
  private setup: Setup | undefined;
  private httpClosed: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    readonly engine: Engine,
    presentRule: RulePresenter = (rule) => rule,
  ) {
    this.routes = [
      ...kustoRoutes(engine, this.gate),
      ...rowRoutes(engine, this.gate),
      ...statusRoutes(engine),
      ...ruleRoutes(engine, presentRule),
    ];
    this.receipts = new Receipts(engine);
    this.unmatched = new UnmatchedTopics(engine);
  }

  get access(): Access {
    if (!this.setup) throw new Error('Nothing listens before the first settings.');
    return this.setup.plan.access;
  }

  get httpUrl(): string {
    return this.http?.listener.url ?? '';
  }

  /** Absent when the embedded broker is off. */
  get mqttUrl(): string | undefined {
    return this.mqtt?.listener.url;
  }

  async publish(publication: Publication): Promise<void> {
    const { broker, topic, payload, qos = 1, retain = false, expirySeconds, origin, signal } = publication;
    checkTopic(topic);
    const properties = expirySeconds === undefined ? undefined : { expirySeconds };
    const message = { topic, payload: Buffer.from(payload), qos, retained: retain, id: 0, properties, origin };
    // The caller may be in the middle of a commit, and a source may take this very message.
    await Promise.resolve();
    if (this.isClosed) throw new EdgehouseError('unavailable', 'Edgehouse is shutting down.');
    if (!this.http) throw new EdgehouseError('unavailable', 'Edgehouse is not listening yet.');
    if (broker?.url === undefined) await this.publishHere(message);
    else await (await this.loadRemotes()).publish(broker, message, signal, this.setup?.settings.directory);
  }

  /** Throws if an address cannot be had, and changes nothing. */
  async tryAddresses(settings: NetworkSettings): Promise<void> {
    const { http, mqtt } = planNetwork(settings);
    const ownPorts = [this.http?.listener.port, this.mqtt?.listener.port];
    for (const endpoint of mqtt ? [http, mqtt] : [http])
      await tryEndpoint(ownPorts.includes(endpoint.port) ? { ...endpoint, port: 0 } : endpoint);
  }

  /** If a new address cannot be had, the earlier settings are put back. */
  async reconfigure(settings: NetworkSettings): Promise<void> {
    const plan = planNetwork(settings);
    const sources = await openSources(this.engine, settings.sources ?? [], settings.leadsTo, this);
    const earlier = this.setup;
    try {
      await this.apply({ settings, plan, sources });
    } catch (error) {
      await (earlier ? this.apply(earlier) : this.close());
      throw error;
    }
  }

  /** Answers the requests under way and takes no more. Publishing goes on until `close`. */
  closeHttp(): Promise<void> {
    this.httpClosed ??= this.http?.close() ?? Promise.resolve();
    return this.httpClosed;
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    const leaving = this.remotes?.then((remotes) => remotes.close(this.setup?.settings.inMemory === true));
    await Promise.all([this.closeHttp(), this.mqtt?.close(), leaving]);
  }

  /** HTTP comes last, so that whoever sees `/healthz` answer at a start can publish. */
  private async apply(setup: Setup): Promise<void> {
    const { plan, sources } = setup;
    await this.leaveOldAddresses(plan);
    this.setup = setup;
    await this.applyToBroker(setup);
    if (plan.remotes.size > 0 || this.remotes) await (await this.loadRemotes()).reconfigure(plan.remotes, sources);
    this.http ??= await HttpServer.open(this, plan.http);
    await this.http.review();
    const isExposed = [plan.http, plan.mqtt].some((each) => each && !each.tls && !isLoopback(each.host));
    if (isExposed) this.engine.log('warn', 'Tokens and data cross the network unencrypted. Set listen.tls.');
  }

  /** It comes before the tokens change, so that an old address is never open under new rules. */
  private async leaveOldAddresses(plan: NetworkPlan): Promise<void> {
    if (this.http && !this.http.listener.renew(plan.http)) {
      await this.http.close();
      this.http = undefined;
    }
    if (this.mqtt && !(plan.mqtt && this.mqtt.listener.renew(plan.mqtt))) {
      await this.mqtt.close();
      this.mqtt = undefined;
    }
  }

  private async applyToBroker({ settings, plan, sources }: Setup): Promise<void> {
    if (!plan.mqtt) return;
    const setup = {
      ...settings.broker,
      access: plan.access,
      endpoint: plan.mqtt,
      ownTopics: settings.ownTopics ?? [],
      sources: sources.filter(({ config }) => plan.embedded.includes(config)),
    };
    if (this.mqtt) return this.mqtt.reconfigure(setup);
    const { BrokerService } = await import('./broker/service.js');
    this.mqtt = await BrokerService.open(this, setup);
  }

  private loadRemotes(): Promise<Remotes> {
    this.remotes ??= import('../net/mqtt/remotes.js').then(({ Remotes }) => new Remotes(this));
    return this.remotes;
  }

  private publishHere(message: Publish): Promise<void> {
    if (this.mqtt) return this.mqtt.broker.publish(message);
    throw this.setup?.plan.mqtt
      ? new EdgehouseError('unavailable', 'The broker is moving to its new address.')
      : brokerIsOff();
  }
}
