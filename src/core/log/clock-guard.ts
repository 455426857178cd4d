import type { Now } from "../delivery/gate.js";

/** No true clock reads earlier: this program did not exist. */
export const earliestTrueTime = Date.UTC(2025, 0, 1);

const leapMs = 3_600_000;
const probationMs = 3_600_000;

/**
 * Decides how far to believe the wall clock when the answer removes events. A clock that reads before this program
 * existed is not believed at all. After a leap forward of over an hour, time is counted on from before the leap,
 * until the new reading has held for an hour. A step back can only delay expiry, so it is taken as it comes.
 */
export class ClockGuard {
  /** Wall time less monotonic time, when last believed. */
  #offset: number | undefined;
  #leaptAt: number | undefined;

  /** The time by which to expire things. */
  trusted({ wall, mono }: Now): number {
    if (wall < earliestTrueTime) return Number.NEGATIVE_INFINITY;
    if (this.#offset !== undefined && wall - mono - this.#offset > leapMs) {
      this.#leaptAt ??= mono;
      if (mono - this.#leaptAt < probationMs) return mono + this.#offset;
    }
    this.#offset = wall - mono;
    this.#leaptAt = undefined;
    return wall;
  }

  /** What is wrong with the clock, if anything. */
  doubt(now: Now): string | undefined {
    if (this.trusted(now) === now.wall) return undefined;
    const reading = new Date(now.wall).toISOString();
    return now.wall < earliestTrueTime
      ? `The clock reads ${reading}, which cannot be right. Nothing expires until it is set.`
      : `The clock leapt forward to ${reading}. Expiry follows the earlier time for an hour: correct the clock if it is wrong.`;
  }
}
