import { invalid, messageOf } from '../../core/errors.js';
import { TICKS_PER_MILLISECOND, TICKS_PER_SECOND, type Ticks, UNIX_EPOCH } from '../../core/types.js';
import { DECODERS_LEDGER, type DecoderHost, type DecoderOptions } from '../decoder.js';
import { type Birth, Births } from './births.js';
import { type Declaration, Definitions, isRemapped } from './definitions.js';
import { RebirthPace, rebirthRequest } from './rebirths.js';
import type { Topic } from './topic.js';

const SEQ_COUNT = 256;
/** How long a message may come after those that follow it, before it counts as lost. */
const REORDER_TIMEOUT = 2n * TICKS_PER_SECOND;
const SAVE_INTERVAL = TICKS_PER_SECOND;

const COUNTERS = {
  gaps: ['edgehouse_sparkplug_gaps_total', 'Times that messages of an edge node were missing, by their seq.'],
  rebirths: ['edgehouse_sparkplug_rebirth_requests_total', 'Times that an edge node was asked for a rebirth.'],
  ignored: ['edgehouse_sparkplug_ignored_total', 'Sparkplug messages that give no row, by reason.'],
} as const;

const byHost = new WeakMap<DecoderHost, Map<string, Nodes>>();

/** What one source knows of its edge nodes. It outlasts the source's decoders, which change with its table. */
export class Nodes {
  /** That of the decoder which read the latest message. */
  reply: DecoderOptions['reply'];
  private readonly births: Births;
  private readonly pace = new RebirthPace();
  /** By node, while it has a gap that may yet be filled. */
  private readonly missing = new Map<Birth, Set<number>>();
  /** The intake decodes a message again if its table changes before it is stored. That is no second death. */
  private readonly deaths = new WeakSet<Uint8Array>();

  static of(host: DecoderHost, source: string): Nodes {
    const bySource = byHost.get(host) ?? new Map<string, Nodes>();
    const nodes = bySource.get(source) ?? new Nodes(host, source);
    byHost.set(host, bySource.set(source, nodes));
    return nodes;
  }

  private constructor(
    private readonly host: DecoderHost,
    private readonly source: string,
  ) {
    this.births = new Births(host.ledger(DECODERS_LEDGER), source, () =>
      host.warn(`The source '${source}' is at its limit of Sparkplug births, so it forgot the oldest.`),
    );
    host.onClosing(() => this.births.saveSeqs());
  }

  born(topic: Topic, metrics: readonly Declaration[], bdSeq: number | undefined): Definitions {
    const { births, host } = this;
    const node = births.get(topic.nodeKey);
    const earlier = births.get(topic.key)?.stored;
    const hasChanged = isRemapped(earlier?.metrics ?? [], metrics);
    const aliasesSince = hasChanged ? (earlier?.unreadSince ?? host.clock.now()) : earlier?.aliasesSince;
    const session = (node?.stored.session ?? 0) + (topic.isOfDevice ? 0 : 1);
    if (hasChanged && births.get(topic.key)?.wasReadInDoubt)
      host.warn(
        `${topic.title} changed its aliases while messages were missed. Its rows since then may name the wrong metrics.`,
      );
    if (node && !topic.isOfDevice) this.missing.delete(node);
    const birth = births.set(topic.key, { metrics, session, bdSeq, aliasesSince });
    birth.wasWitnessed = true;
    if (earlier?.unreadSince !== undefined) host.defined(this.source);
    return birth.definitions;
  }

  /** False for the will of an earlier connection, and for a death that is known already. */
  died({ nodeKey }: Topic, bdSeq: number | undefined, payload: Uint8Array): boolean {
    if (this.deaths.has(payload)) return true;
    const node = this.births.get(nodeKey);
    if (node && isStaleDeath(node, bdSeq)) {
      this.ignored('stale_death');
      return false;
    }
    this.births.update(nodeKey, { isDead: true, bdSeq: bdSeq ?? node?.stored.bdSeq });
    this.deaths.add(payload);
    if (node) {
      this.missing.delete(node);
      node.isInDoubt = node.wasWitnessed = false;
    }
    return true;
  }

  /** Follows a node's `seq`, which counts the messages of its devices too. */
  heard(topic: Topic, seq: number, checksSeq: boolean): void {
    const { births, host } = this;
    const node = births.get(topic.nodeKey);
    if (!node) return;
    if (seq >= 0 && checksSeq && (seq === node.nextSeq || this.isAhead(topic, node, seq % SEQ_COUNT))) {
      node.nextSeq = (seq + 1) & (SEQ_COUNT - 1);
      if (births.seqMoved(node)) host.after(SAVE_INTERVAL, () => births.saveSeqs());
    }
    if (node.stored.isDead) node.isInDoubt = true;
    if (node.isInDoubt) this.askForRebirth(topic);
  }

  /** `retriedFrom` is when a dead letter first came. */
  definitionsFor(topic: Topic, retriedFrom: Ticks | undefined): Definitions {
    const node = this.births.get(topic.nodeKey);
    const birth = topic.isOfDevice ? this.births.get(topic.key) : node;
    if (!birth || birth.stored.session !== (node?.stored.session ?? 0)) return Definitions.NONE;
    const { aliasesSince } = birth.stored;
    if (retriedFrom !== undefined && aliasesSince !== undefined && retriedFrom < aliasesSince)
      throw invalid(`${topic.title} has changed its aliases since this message came, so it cannot be read.`);
    if (node && (node.isInDoubt || (this.missing.size > 0 && this.missing.has(node)))) birth.wasReadInDoubt = true;
    return birth.definitions;
  }

  /** A message could not be read without a birth. */
  unread(topic: Topic, unreadSince = this.host.clock.now()): void {
    const { births } = this;
    if (births.get(topic.key)?.stored.unreadSince === undefined) births.update(topic.key, { unreadSince });
    this.askForRebirth(topic);
  }

  ignored(reason: 'state' | 'command' | 'stale_death'): void {
    this.count('ignored', { reason });
  }

  /** False for a message that comes late, or again. */
  private isAhead(topic: Topic, node: Birth, seq: number): boolean {
    if (node.nextSeq < 0) {
      // The gateway stopped before it had saved the number, so it cannot tell what it has missed.
      if (!node.wasWitnessed && node.stored.metrics) node.isInDoubt = true;
      return true;
    }
    let missing = this.missing.get(node);
    if (missing?.delete(seq) || (seq + 1) % SEQ_COUNT === node.nextSeq) return false;
    if (!missing) {
      this.missing.set(node, (missing = new Set()));
      this.host.after(REORDER_TIMEOUT, () => this.closeGap(topic, node));
    }
    for (let skipped = node.nextSeq; skipped !== seq; skipped = (skipped + 1) % SEQ_COUNT) missing.add(skipped);
    return true;
  }

  private closeGap(topic: Topic, node: Birth): void {
    const missing = this.missing.get(node);
    this.missing.delete(node);
    if (!missing?.size) return;
    node.isInDoubt = true;
    this.count('gaps');
    this.host.warn(`${topic.title} sent messages that never came: its seq has a gap.`);
    this.askForRebirth(topic);
  }

  private askForRebirth({ nodeKey }: Topic): void {
    const { host, reply } = this;
    if (!reply || !this.pace.allows(nodeKey.text, host.clock.monotonic())) return;
    const milliseconds = Number((host.clock.now() - UNIX_EPOCH) / TICKS_PER_MILLISECOND);
    this.count('rebirths');
    reply(nodeKey.text, rebirthRequest(milliseconds)).catch((error) =>
      host.warn(`The source '${this.source}' could not ask for a rebirth. ${messageOf(error)}`),
    );
  }

  private count(counter: keyof typeof COUNTERS, labels = {}): void {
    const [name, help] = COUNTERS[counter];
    this.host.count(name, help, { source: this.source, ...labels });
  }
}

/** Where a birth may have been missed, a `bdSeq` that is ahead belongs to that birth, and the death is real. */
function isStaleDeath({ stored, wasWitnessed, isInDoubt }: Birth, bdSeq: number | undefined): boolean {
  if (bdSeq === undefined || stored.bdSeq === undefined) return false;
  if (bdSeq === stored.bdSeq) return stored.isDead === true && !isInDoubt;
  const isBehind = ((stored.bdSeq - bdSeq) & (SEQ_COUNT - 1)) < SEQ_COUNT / 2;
  return isBehind || (wasWitnessed && !isInDoubt);
}
