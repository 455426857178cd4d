import type { LimitSpec } from "../../protocol/resources/subscription.js";
import { parseTime } from "../../protocol/time.js";
import { parseDuration, parseRate } from "../../protocol/units.js";
import { earliestTrueTime } from "../log/clock-guard.js";
import type { Now } from "./gate.js";
import { Pacer } from "./pacer.js";

export interface AllowanceSpec {
  readonly rate?: string | undefined;
  readonly limit?: LimitSpec | undefined;
}

export interface SavedAllowance {
  slot?: number | null;
  used?: number;
  since?: number;
}

/** The rate and the limit of one lane, or of a whole subscription. What has been spent outlives edits and restarts. */
export class Allowance {
  pacer: Pacer | undefined;
  #limit: LimitSpec | undefined;
  #used = 0;
  #since = 0;
  /** By the wall clock. */
  endsAt = Number.POSITIVE_INFINITY;

  /** Different events are being counted. */
  get counts(): boolean {
    return this.#limit?.count !== undefined;
  }

  get usedUp(): boolean {
    return this.#used >= (this.#limit?.count ?? Number.POSITIVE_INFINITY);
  }

  configure({ rate, limit }: AllowanceSpec, now: Now): void {
    if (rate === undefined) this.pacer = undefined;
    else if (this.pacer) this.pacer.setRate(parseRate(rate));
    else this.pacer = new Pacer(parseRate(rate));
    if (this.#limit === undefined || limit === undefined) [this.#used, this.#since] = [0, now.wall];
    this.#limit = limit;
    this.#reckonEnd();
  }

  resume({ slot, used, since }: SavedAllowance, now: Now): void {
    this.pacer?.resume(slot, now);
    this.#used = used ?? 0;
    this.#since = since ?? now.wall;
    this.#reckonEnd();
  }

  hasEnded(trusted: number): boolean {
    // A span that began while the clock was unset begins again once it is right.
    if (this.#since < earliestTrueTime && trusted >= earliestTrueTime) {
      this.#since = trusted;
      this.#reckonEnd();
    }
    return trusted >= this.endsAt;
  }

  /** Returns whether `saved` must be durable before the delivery leaves. */
  spend(now: Now, isNewEvent: boolean): boolean {
    this.pacer?.spend(now);
    if (isNewEvent && this.counts) this.#used++;
    return (isNewEvent && this.counts) || this.pacer?.mustSave === true;
  }

  saved(now: Now): SavedAllowance {
    return {
      ...(this.pacer?.mustSave && { slot: this.pacer.saved(now) }),
      ...(this.#limit && { used: this.#used, since: this.#since }),
    };
  }

  #reckonEnd(): void {
    const { for: span, until } = this.#limit ?? {};
    const never = Number.POSITIVE_INFINITY;
    this.endsAt = Math.min(span ? this.#since + parseDuration(span) : never, until ? parseTime(until) : never);
  }
}
