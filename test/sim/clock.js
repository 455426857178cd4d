import { setImmediate as nextTurn } from "node:timers/promises";

/** Time in whole ticks, for very many timers. All that falls due in one tick runs in the order in which it was set. */
export class SimClock {
  #tick = 0;
  /** By tick. */
  #timers = new Map();
  #soon = [];

  constructor(tickMs = 10) {
    this.tickMs = tickMs;
  }

  now() {
    const mono = this.#tick * this.tickMs;
    return { wall: Date.UTC(2030, 0, 1) + mono, mono };
  }

  after(ms, callback) {
    const tick = this.#tick + Math.max(1, Math.ceil(ms / this.tickMs));
    const due = this.#timers.get(tick) ?? new Set();
    const timer = { callback };
    this.#timers.set(tick, due.add(timer));
    return () => void due.delete(timer);
  }

  soon(callback) {
    this.#soon.push(callback);
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  async advance(ms) {
    await this.#settle();
    for (const end = this.#tick + ms / this.tickMs; this.#tick < end; ) {
      const due = this.#timers.get(++this.#tick);
      this.#timers.delete(this.#tick);
      if (!due?.size) continue;
      for (const { callback } of due) callback();
      await this.#settle();
    }
  }

  /** Moves time on until the promise has settled, and gives its outcome. */
  async through(promise) {
    let isSettled = false;
    promise.finally(() => (isSettled = true)).catch(() => {});
    for (await this.#settle(); !isSettled; ) await this.advance(this.tickMs);
    return promise;
  }

  async #settle() {
    do {
      for (const callback of this.#soon.splice(0)) callback();
      await nextTurn();
    } while (this.#soon.length > 0);
  }
}
