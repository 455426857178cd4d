import { streamLimits } from "../protocol/frames.js";

const KiB = 1024;

/** For this long after an alarm, another is expected. */
const alertMs = 2000;
const alertLength = 48 * KiB;

/** How much JSON may be unanswered. It shrinks when answers slow down, so that an alarm waits behind little. */
export class SendWindow {
  size = 32 * KiB;
  #quickestMs = Number.POSITIVE_INFINITY;
  #alertUntil = Number.NEGATIVE_INFINITY;

  /** While alarms come, routine events give up some of their speed for a shorter queue. */
  sentUrgent(now: number): void {
    if (now >= this.#alertUntil) this.size = Math.max(Math.min(this.size, alertLength), this.size / 4);
    this.#alertUntil = now + alertMs;
  }

  answered(length: number, sentAt: number, now: number): void {
    const quickestMs = Math.min(this.#quickestMs, now - sentAt);
    const queuedMs = now - sentAt - quickestMs;
    this.#quickestMs = quickestMs;
    const isAlert = now < this.#alertUntil;
    // Only a long round trip needs a large window. Near the broker it would just be a queue.
    const isAmple = queuedMs > (isAlert ? quickestMs / 2 : quickestMs);
    const most = Math.max(isAlert ? alertLength : 256 * KiB, isAmple ? 0 : Math.min(1024, 32 * quickestMs) * KiB);
    if (queuedMs > 150) this.size = Math.max(8 * KiB, this.size - length / 2);
    else if (this.size > most) this.size = Math.max(most, this.size - length / 2);
    else if (length >= this.size / 8) this.size = Math.min(most, this.size + length);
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
