import type { Item } from "../../core/delivery/item.js";
import type { CopyNote, Draft } from "../../core/log/draft.js";
import type { Entry } from "../../core/log/entry.js";
import { anything } from "../../core/log/need.js";
import { RangeSet } from "../../core/log/range-set.js";
import { limits } from "../../protocol/limits.js";
import { deadPrefix, replayPrefix } from "../../protocol/names.js";
import type { DeadLetter } from "../../protocol/resources/subscription.js";
import { formatTime } from "../../protocol/time.js";
import type { Writer } from "../api.js";
import { Serial } from "../serial.js";
import type { Subscription } from "./subscription.js";

const writerName = "letters";
const burialBytes = 1024 * 1024;

function copy(entry: Entry, copyOf: CopyNote): Draft {
  const { text, type, source, subject, severity, alarmkey, cleared, time, expires, origin, event } = entry;
  return {
    text,
    type,
    source,
    subject,
    severity,
    alarmkey,
    cleared,
    time,
    expires,
    origin,
    event,
    id: event.id,
    copyOf,
  };
}

function letterOf({ entry, track, failures, reason }: Item): Draft {
  const { channel, position, received } = entry.copyOf ?? entry;
  return copy(entry, { channel, position, received, lane: track.lane.name, attempts: failures, reason });
}

/**
 * The events that one subscription gave up on. Each is copied to `tocsin.dead.NAME`, so that it outlasts its channel's
 * retention. A replay copies it on to `tocsin.replay.NAME`, which the subscription follows, and the checkpoint of that
 * commit lists the letters that are dealt with.
 */
export class DeadLetters {
  readonly #dead: string;
  readonly #replay: string;
  readonly #resolving = new Serial();
  #burying = false;
  /** Since the start. */
  buried = 0;

  constructor(private readonly subscription: Subscription) {
    this.#dead = deadPrefix + subscription.name;
    this.#replay = replayPrefix + subscription.name;
  }

  /** Takes the dispatcher's dying items. Each stays owed until its copy is stored. */
  bury(): void {
    if (this.#burying) return;
    this.#burying = true;
    void this.#bury().then(() => {
      this.#burying = false;
      this.subscription.wake();
    });
  }

  async count(): Promise<number> {
    const { log } = this.subscription.shared;
    const to = log.head(this.#dead);
    if (to <= this.subscription.about.lettersAfter) return 0;
    const closed = await this.#resolved();
    let held = 0;
    for await (const { first, last, holes } of log.reader.summaries(this.#dead, {
      from: closed.floor + 1,
      to,
      need: anything,
    })) {
      for (const [from, through] of holes) closed.add(from, through);
      for (let position = first; position <= last; position++) if (!closed.has(position)) held++;
    }
    return held;
  }

  async list(after: number, limit: number): Promise<{ items: (DeadLetter & { entry: Entry })[]; next: number }> {
    const items: (DeadLetter & { entry: Entry })[] = [];
    let bytes = 0;
    let next = after;
    for await (const { entries, through } of this.#open(after)) {
      for (const entry of entries) {
        const { lane, attempts, reason } = entry.copyOf as CopyNote;
        items.push({ letter: entry.position, at: formatTime(entry.received), lane, attempts, reason, entry });
        bytes += entry.text.length;
        if (items.length >= limit || bytes >= limits.pageBytes) return { items, next: entry.position };
      }
      next = through;
    }
    return { items, next };
  }

  /** Resolves with how many there were. Letters that are made meanwhile are left alone. */
  resolve(how: "replay" | "discard", letters: readonly number[] | undefined): Promise<number> {
    const wanted = letters && new Set(letters);
    return this.#resolving.run(async () => {
      let count = 0;
      for await (const { entries } of this.#open(0)) {
        const chosen = entries.filter(({ position }) => wanted?.has(position) ?? true);
        if (chosen.length === 0) continue;
        const writer: Writer<number[]> = {
          name: writerName,
          unique: true,
          advance: (saved, drafts) => {
            const resolved = new RangeSet(saved);
            for (const { position } of chosen) resolved.add(position);
            return { state: resolved.toJSON(), drafts };
          },
        };
        const drafts = how === "replay" ? chosen.map((entry) => copy(entry, entry.copyOf as CopyNote)) : [];
        await this.subscription.shared.channels.record(this.#replay, drafts, "tocsin", writer);
        count += chosen.length;
      }
      return count;
    });
  }

  async #resolved(): Promise<RangeSet> {
    const { shared, about } = this.subscription;
    const resolved = new RangeSet(await shared.channels.writerState<number[]>(this.#replay, writerName));
    resolved.add(1, about.lettersAfter);
    return resolved;
  }

  async *#open(after: number): AsyncGenerator<{ entries: Entry[]; through: number }> {
    const { log } = this.subscription.shared;
    const to = log.head(this.#dead);
    const resolved = await this.#resolved();
    for (let reached = resolved.runAfter(after); reached < to; ) {
      const scan = await log.reader.scan(this.#dead, reached, anything, to);
      reached = resolved.runAfter(scan.through);
      yield { entries: scan.entries.filter(({ position }) => !resolved.has(position)), through: reached };
    }
  }

  async #bury(): Promise<void> {
    const { subscription } = this;
    const { dispatcher, shared } = subscription;
    let count = 0;
    for (let bytes = 0; count < dispatcher.dying.length && bytes < burialBytes; count++)
      bytes += (dispatcher.dying[count] as Item).cost;
    const items = dispatcher.dying.slice(0, count).filter(({ state }) => state === "dying");
    // A dead letter is not copied again, or a subscription to dead letters that fails would feed itself.
    const drafts = items.filter(({ entry }) => !entry.channel.startsWith(deadPrefix)).map(letterOf);
    const writer: Writer = { name: writerName, unique: true, advance: (state, given) => ({ state, drafts: given }) };
    try {
      if (drafts.length > 0) await shared.channels.record(this.#dead, drafts, "tocsin", writer);
      dispatcher.dying.splice(0, count);
      if (subscription.isDeleted) return;
      for (const item of items) dispatcher.buried(item, subscription.now());
      this.buried += items.length;
      await subscription.save();
    } catch (error) {
      await subscription.storeFailed(error);
    }
  }
}
