import { Wire } from "../../dist/core/link/wire.js";

/** One direction of a simulated path: a first-in, first-out bottleneck of any depth, and then a delay. */
class Direction {
  #queue = [];
  #credit = 0;
  #flying = [];
  carried = 0;

  constructor(path) {
    this.path = path;
  }

  push(packet) {
    this.#queue.push({ packet, left: packet.length + 8 });
  }

  /** One millisecond. Gives what arrives: packets, and `null` for a part of one. */
  step(now) {
    const { rate, delay, stalled, burst = 0, tick = 1, jitter = () => 0 } = this.path;
    if (stalled) return [];
    if (now % tick === 0) this.#credit = Math.min(this.#credit, burst) + (rate * tick) / 1000;
    while (this.#queue.length > 0 && this.#credit > 0) {
      const [first] = this.#queue;
      const bytes = Math.min(first.left, this.#credit);
      first.left -= bytes;
      this.#credit -= bytes;
      this.carried += bytes;
      if (first.left <= 0) this.#flying.push({ at: now + delay + jitter(), packet: this.#queue.shift().packet });
      else if (now % 200 === 0) this.#flying.push({ at: now + delay, packet: null });
    }
    const arrived = [];
    while (this.#flying[0]?.at <= now) arrived.push(this.#flying.shift().packet);
    return arrived;
  }
}

/** Two wires joined by a path whose `rate`, `delay` and `stalled` a test may change. Their clocks differ. */
export function joined(path, timing = {}) {
  let now = 0;
  const end = (leads, skew) => {
    const time = () => ({ mono: now + skew, wall: 1.8e12 + now + skew });
    const wire = new Wire({ heartbeatMs: 5000, timeoutMs: 8000, ...timing, leads }, 2 ** 22, () => time().wall, time());
    return { wire, time, out: new Direction(path), messages: [], beats: [], paused: false, held: [] };
  };
  const [site, hq] = [end(true, 0), end(false, 90_000)];
  return {
    site,
    hq,
    get now() {
      return now;
    },
    /** Calls `each` every millisecond. */
    run(ms, each = () => {}) {
      for (const until = now + ms; now < until; now++) {
        each(now);
        for (const [from, to] of [
          [site, hq],
          [hq, site],
        ]) {
          if (!from.paused) for (const packet of from.wire.poll(from.time())) from.out.push(packet);
          to.held.push(...from.out.step(now));
          for (const packet of to.paused ? [] : to.held.splice(0)) {
            const arrival = packet ? to.wire.receive(packet, to.time()) : to.wire.stirred(to.time());
            if (arrival) (arrival.message ? to.messages : to.beats).push({ ...arrival, at: now });
          }
        }
      }
    },
  };
}
