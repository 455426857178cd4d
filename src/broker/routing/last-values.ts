import { z } from "zod";
import { admit } from "../../core/events/admit.js";
import { streamKey } from "../../core/link/batch.js";
import { epochId, read } from "../../core/link/messages.js";
import type { Origin } from "../../core/log/draft.js";
import { Entry, isOlder } from "../../core/log/entry.js";
import { selectorOf } from "../../core/routing/interest.js";
import { type Slot, type Value, ValueCache } from "../../core/routing/value-cache.js";
import { limits } from "../../protocol/limits.js";
import { TocsinError } from "../../protocol/problem.js";
import { name } from "../../protocol/resources/fields.js";
import { formatTime } from "../../protocol/time.js";
import { quote } from "../../protocol/wording.js";
import type { LastValue } from "../intents.js";
import type { Links } from "../links/links.js";
import type { InterestRouting } from "./interest-routing.js";
import { localTimes, time } from "./messages.js";
import type { Upstream } from "./upstream.js";

const prefix = "routing/values/";
const hourMs = 3_600_000;
/** How long a read waits for the parents before it is answered from what is here. */
const pullMs = 5000;

const answer = z.object({
  now: time,
  asOf: time,
  /** In the order asked: `true` for the one that the asker named, and null for none. It may stop short. */
  values: z.array(
    z.union([
      z.literal(true),
      z.null(),
      z.object({
        text: z.string(),
        origin: z.object({
          stream: z.object({ broker: name, channel: name, epoch: epochId }),
          seq: z.int().min(1),
          received: time,
        }),
      }),
    ]),
  ),
});

export type ValuesAnswer = z.infer<typeof answer>;

export const identityOf = ({ stream, seq }: Origin): string => `${streamKey(stream)}/${seq}`;

const valueIn = ({ text, origin, position, received }: Entry): Value => ({ text, origin, position, received });

function newest(values: readonly (Value | undefined)[]): Value | undefined {
  return values.reduce(
    (best, value) => (value && (!best || isOlder(best.origin, value.origin)) ? value : best),
    undefined,
  );
}

/** The last values of channels that a parent shares: pulled on the first read, and from then on kept current. */
export class LastValues {
  cache = new ValueCache(prefix);
  /** By channel and subject. */
  readonly #pulling = new Map<string, Promise<unknown>>();

  constructor(
    private readonly links: Links,
    private readonly interest: InterestRouting,
    private readonly upstream: Upstream,
  ) {
    const { broker } = links;
    broker.intents.listen({ last: (channel, subject) => upstream.sourceOf(channel) && this.#read(channel, subject) });
    broker.channels.follow({
      committed: (channel, entries) => this.#committed(channel, entries),
      save: () => broker.state.save(this.cache),
    });
  }

  async open(): Promise<void> {
    this.cache = new ValueCache(prefix, await this.links.broker.state.read(prefix));
    for (const slot of this.cache.slots()) this.#draw(slot, slot.watched);
  }

  /** Asks the parent for these subjects, and puts right what differs. With `watch`, the parents keep them current too. */
  async pull(channel: string, subjects: readonly string[], watch: boolean): Promise<void> {
    const source = this.upstream.sourceOf(channel);
    if (source === undefined) return;
    for (let left = subjects; left.length > 0; ) {
      const held = left.map((subject) => this.cache.get(channel, subject)?.value);
      const asked = left.map((subject, index) => [subject, held[index] ? identityOf(held[index].origin) : null]);
      const body = { channel: source.theirs, subjects: asked, watch };
      const { now, asOf, values } = read(
        answer,
        await source.parent.ask("routing.values", body, !watch),
        "list of values",
      );
      const vouched = localTimes(source.parent, now)(asOf);
      for (const [index, subject] of left.slice(0, values.length).entries())
        await this.#learn(channel, subject, held[index], values[index] ?? null, vouched);
      left = left.slice(Math.max(1, values.length));
    }
    for (const slot of this.cache.trim()) this.#draw(slot, undefined);
    // A save that fails is made with the next.
    this.links.broker.state.save(this.cache).catch(() => undefined);
  }

  forget(slot: Slot): void {
    this.cache.delete(slot);
    this.#draw(slot, undefined);
  }

  /** What this broker holds, asking nobody. */
  async held(channel: string, subject: string): Promise<Required<LastValue>> {
    const { channels, clock } = this.links.broker;
    const slot = this.cache.get(channel, subject);
    const parent = this.upstream.sourceOf(channel)?.parent;
    const isCurrent = slot?.watched !== undefined && slot.asOf > 0;
    const logged = isCurrent ? undefined : await channels.last(channel, subject);
    const value = newest([logged && valueIn(logged), slot?.value]);
    const entry = value && this.#entryOf(channel, value);
    const { wall } = clock.now();
    const { completeTo, isCutOff } = parent ? this.upstream.standing(parent) : { completeTo: wall, isCutOff: false };
    const asOf = Math.max(slot?.asOf ?? 0, isCurrent || !parent ? completeTo : 0) || (value?.origin.received ?? 0);
    const freshness = {
      asOf: formatTime(Math.min(wall, asOf)),
      stale: isCutOff || (parent !== undefined && !isCurrent),
    };
    return { entry: entry?.hasExpired(wall) ? undefined : entry, freshness };
  }

  async #read(channel: string, subject: string): Promise<Required<LastValue>> {
    const { clock, name: here } = this.links.broker;
    const { wall } = clock.now();
    const slot = this.cache.get(channel, subject);
    if (slot?.watched === undefined || slot.asOf === 0) {
      let cancel = (): void => {};
      const patience = new Promise<void>((resolve) => {
        cancel = clock.after(pullMs, resolve);
      });
      await Promise.race([this.#watch(channel, subject), patience]);
      cancel();
    } else if (wall - slot.read > hourMs) {
      this.cache.set({ ...slot, read: wall });
    }
    const found = await this.held(channel, subject);
    if (found.entry || this.cache.get(channel, subject)?.asOf) return found;
    throw new TocsinError(
      "unavailable",
      `${here} has no value for ${quote(subject)}, and cannot reach the broker that has ${channel}. Ask again when the links are up.`,
    );
  }

  /** The interest starts before the question, so no update falls between the two. */
  #watch(channel: string, subject: string): Promise<unknown> {
    const key = `${channel}/${subject}`;
    const known = this.#pulling.get(key);
    if (known) return known;
    const { wall } = this.links.broker.clock.now();
    const old = this.cache.get(channel, subject);
    if (!this.upstream.sourceOf(channel)?.parent.isUp || subject.length > limits.attributeLength)
      return Promise.resolve();
    const slot = { ...old, channel, subject, asOf: 0, watched: old?.watched ?? wall, read: wall };
    this.cache.set(slot);
    this.#draw(slot, slot.watched);
    const pulling = this.pull(channel, [subject], true)
      .catch(() => {
        this.#draw(slot, undefined);
        if (old?.asOf) this.cache.set({ ...old, watched: undefined });
        else this.cache.delete(slot);
      })
      .finally(() => this.#pulling.delete(key));
    this.#pulling.set(key, pulling);
    return pulling;
  }

  /** What the parent says replaces what was held when it was asked, even by something older, but not what came since. */
  async #learn(
    channel: string,
    subject: string,
    held: Value | undefined,
    told: ValuesAnswer["values"][number],
    asOf: number,
  ): Promise<void> {
    const { channels, clock } = this.links.broker;
    const theirs = told === true ? held : told ? { ...told, position: 0, received: clock.now().wall } : undefined;
    if (theirs && this.#entryOf(channel, theirs).subject !== subject) return;
    const logged = told === true ? undefined : await channels.last(channel, subject);
    const slot = this.cache.get(channel, subject) ?? { channel, subject, read: 0, asOf };
    const value = newest([logged && valueIn(logged), slot.value === held ? undefined : slot.value, theirs]);
    this.cache.set({ ...slot, value, asOf: Math.max(1, slot.asOf, asOf) });
  }

  #committed(channel: string, entries: readonly Entry[]): void {
    if (this.cache.size === 0) return;
    for (const entry of entries) {
      const slot = entry.subject === undefined ? undefined : this.cache.get(channel, entry.subject);
      // An update that was overtaken on a link comes last, and is still the older.
      if (slot && !(slot.value && isOlder(entry.origin, slot.value.origin)))
        this.cache.set({ ...slot, value: valueIn(entry) });
    }
  }

  #draw({ channel, subject }: Slot, since: number | undefined): void {
    const wants = since === undefined ? [] : [{ channel, since, hops: 0, via: [], learnt: since }];
    this.interest.set(`last ${channel}`, selectorOf(undefined, { subject }), wants);
  }

  /** Throws a TocsinError if it is no event. */
  #entryOf(channel: string, { text, origin, position, received }: Value): Entry {
    const draft = admit(text, { source: "", now: 0, newId: () => "", strict: true });
    return new Entry(
      draft,
      { channel, received, publisher: "" },
      position,
      draft.severity,
      origin,
      false,
      undefined,
      draft,
    );
  }
}
