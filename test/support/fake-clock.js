import { setImmediate as nextTurn } from "node:timers/promises";
import { parseDuration } from "../../dist/protocol/units.js";

/** The broker's clock port. Time stands still until a test moves it. */
export class FakeClock {
  #mono = 0;
  #offset;
  #timers = [];
  #soon = [];

  constructor(wall = Date.UTC(2030, 0, 1)) {
    this.#offset = wall;
  }

  now() {
    return { wall: Math.floor(this.#offset + this.#mono), mono: this.#mono };
  }

  after(ms, callback) {
    const timer = { at: this.#mono + Math.max(1, ms), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  soon(callback) {
    if (this.#soon.push(callback) > 1) return;
    setImmediate(() => {
      for (const waiting of this.#soon.splice(0)) waiting();
    });
  }

  /** Lets everything happen that needs no time. Real I/O is not waited for. */
  async settle() {
    do await nextTurn();
    while (this.#soon.length > 0);
  }

  /** Moves time on, stopping at each timer. `span` is milliseconds, or text such as "5m". */
  async advance(span) {
    const end = this.#mono + millisecondsOf(span);
    await this.settle();
    while (this.#timers[0]?.at <= end) {
      const { at, callback } = this.#timers.shift();
      this.#mono = Math.max(this.#mono, at);
      callback();
      await this.settle();
    }
    this.#mono = end;
  }

  /** Moves time on at once, as for a process that was stopped: the timers that fell due fire late. */
  async sleep(span) {
    await this.settle();
    this.#mono += millisecondsOf(span);
    await this.advance(0);
  }

  /** Moves the wall clock alone. */
  jump(ms) {
    this.#offset += ms;
  }

  /** Forgets every timer, as the end of a process does. */
  clear() {
    this.#timers = [];
    this.#soon = [];
  }
}

const millisecondsOf = (span) => (typeof span === "string" ? parseDuration(span) : span);
