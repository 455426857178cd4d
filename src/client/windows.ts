import { streamLimits } from "../protocol/frames.js";

const KiB = 1024;

/** How much JSON may be unanswered. It shrinks when answers slow down, so that an alarm waits behind little. */
export class SendWindow {
  size = 32 * KiB;
  #quickestMs = Number.POSITIVE_INFINITY;

  answered(length: number, tookMs: number): void {
    this.#quickestMs = Math.min(this.#quickestMs, tookMs);
    const queued = tookMs > this.#quickestMs + 150;
    const size = queued ? this.size - length / 2 : this.size + (length >= this.size / 8 ? length : 0);
    // Only a long round trip needs a large window. Near the broker it would just be a queue.
    const most = Math.min(1024, Math.max(256, 32 * this.#quickestMs)) * KiB;
    this.size = Math.min(most, Math.max(8 * KiB, size));
  }
}

const least = 2;
const prefetchLength = 1024 * KiB;

/** How many deliveries to hold: twice what the application takes in a tenth of a second and a round trip. */
export class PrefetchWindow {
  #wanted = least;
  #since = 0;
  #taken = 0;
  #meanLength = 1;

  constructor(private readonly most: number = streamLimits.window) {}

  get size(): number {
    const fitting = Math.max(least, prefetchLength / this.#meanLength);
    return Math.floor(Math.min(this.#wanted, fitting, this.most, streamLimits.window));
  }

  took(length: number, now: number, roundTripMs: number): void {
    this.#meanLength += (length - this.#meanLength) / 16;
    const periodMs = 100 + Math.min(2000, roundTripMs);
    const elapsed = now - this.#since;
    if (elapsed >= periodMs) {
      this.#wanted = Math.max(least, (2 * this.#taken * periodMs) / elapsed);
      this.#since = now;
      this.#taken = 0;
    }
    this.#wanted = Math.max(this.#wanted, 2 * ++this.#taken);
  }
}
