import type { BlockSummary } from "../../core/log/block.js";
import { earliestTrueTime } from "../../core/log/clock-guard.js";
import type { Entry } from "../../core/log/entry.js";
import { anything } from "../../core/log/need.js";
import { deadPrefix, isOwnChannel } from "../../protocol/names.js";
import type { RetentionSpec } from "../../protocol/resources/channel.js";
import { parseDuration, parseSize } from "../../protocol/units.js";
import type { Channel } from "./channel.js";
import { type Debts, lowestFloor } from "./debts.js";
import type { Log } from "./log.js";
import type { Rewriter } from "./rewriter.js";

export interface RetentionRule {
  readonly ageMs: number;
  readonly bytes: number;
  readonly maxHoldMs: number;
  readonly spareOwed: boolean;
  readonly forwardOnly: boolean;
}

const forwardedMs = 1000;

export function retentionRule(channel: Channel, defaults: RetentionSpec | undefined, debts: Debts): RetentionRule {
  // Records of what went wrong outlast the events themselves, whatever the default.
  const isRecord = channel.name === "tocsin.audit" || channel.name.startsWith(deadPrefix);
  const spec = { ...(isRecord ? { age: "90d" } : defaults), ...channel.retention };
  const asked = isOwnChannel(channel.name) ? channel.retention?.forwardOnly : spec.forwardOnly;
  // With no subscription, nothing has been delivered.
  const forwardOnly = asked === true && lowestFloor(debts, channel.name) !== undefined;
  return {
    forwardOnly,
    ageMs: forwardOnly ? forwardedMs : parseDuration(spec.age ?? "7d"),
    bytes: spec.size === undefined ? Number.POSITIVE_INFINITY : parseSize(spec.size),
    maxHoldMs: forwardOnly ? 0 : parseDuration(spec.maxHold ?? "90d"),
    spareOwed: forwardOnly || (spec.spareOwed ?? true),
  };
}

/** Removes events that are too old, too many or expired. */
export class Retention {
  constructor(
    private readonly log: Log,
    private readonly rewriter: Rewriter,
    private readonly debts: Debts,
    private readonly halted: () => boolean,
  ) {}

  async removeExpired(channel: Channel): Promise<void> {
    const now = this.log.trusted();
    channel.nextExpiry = Number.POSITIVE_INFINITY;
    if (now < earliestTrueTime) return;
    for await (const summary of this.log.reader.summaries(channel.name, {
      from: 1,
      to: channel.last,
      expiredBy: Math.floor(now),
    })) {
      if (this.halted()) return;
      await this.rewriter.remove(channel, summary, "expired", (entry) => entry.hasExpired(now));
    }
  }

  /**
   * Blocks up to `examined` were read on an earlier pass, and what is left of them was owed or held: they are not read
   * again while that may still be so. Resolves with the new such position.
   */
  async trim(channel: Channel, rule: RetentionRule, examined: number): Promise<number> {
    const now = this.log.trusted();
    const oldBy = now - rule.ageMs;
    // What was derived from an event must be saved before it goes, as a start could no longer replay it.
    if (rule.forwardOnly && channel.mark < channel.last) await this.log.sweep();
    const floor = (rule.spareOwed ? lowestFloor(this.debts, channel.name) : undefined) ?? channel.last;
    // It goes a little further than it must, so that a steady flow does not have one block rewritten at every pass.
    let excess = channel.bytes > rule.bytes ? channel.bytes - 0.95 * rule.bytes : 0;
    const undatedAreOld = await this.#undatedAreOld(channel, oldBy);
    const isOld = (received: number): boolean => (received < earliestTrueTime ? undatedAreOld : received <= oldBy);
    const isHeld = (expires: number, received: number): boolean => expires > now && received + rule.maxHoldMs > now;
    const goes = (entry: Entry): boolean => {
      if (excess <= 0 && !(isOld(entry.received) && !isHeld(entry.expires ?? 0, entry.received))) return false;
      if (entry.position > floor && this.debts.isOwed(entry)) return false;
      excess -= entry.text.length;
      return true;
    };

    let reached = examined;
    for await (const summary of this.#candidates(channel, floor, examined)) {
      if (this.halted()) break;
      const allOld = isOld(summary.receivedMax) && isOld(summary.receivedMin);
      if (excess <= 0 && !allOld && !isOld(summary.receivedMin + rule.ageMs / 20)) break;
      if (
        summary.last <= floor &&
        (excess >= summary.bytes || (allOld && !isHeld(summary.expiresMax, summary.receivedMax)))
      ) {
        await this.rewriter.empty(channel, [summary], "retention");
        excess -= summary.bytes;
      } else if (summary.last > examined || excess > 0 || summary.expiresMax <= now) {
        await this.rewriter.remove(channel, summary, "retention", goes);
      }
      if (allOld || excess > 0) reached = Math.max(reached, summary.last);
    }
    return reached;
  }

  async *#candidates(channel: Channel, floor: number, examined: number): AsyncGenerator<BlockSummary> {
    const { name, last } = channel;
    let seen = Math.max(floor, examined);
    for await (const summary of this.log.reader.summaries(name, {
      from: 1,
      to: Math.min(floor, last),
      need: anything,
    })) {
      seen = Math.max(seen, summary.last);
      yield summary;
    }
    yield* this.log.reader.summaries(name, { from: seen + 1, to: last, need: anything });
  }

  /** Events received while the clock was unset are as old as the first that was received once it was right. */
  async #undatedAreOld({ name, last }: Channel, oldBy: number): Promise<boolean> {
    const query = { from: 1, to: last, need: anything, receivedSince: earliestTrueTime };
    for await (const { receivedMax } of this.log.reader.summaries(name, query)) return receivedMax <= oldBy;
    return false;
  }
}
