import { once } from "node:events";
import { connect, createServer } from "node:net";
import { now } from "./machine.js";

const segmentBytes = 512;
/** What a modem holds before the sender is made to wait. */
const bufferBytes = 256 * 1024;

/**
 * A TCP relay on loopback that behaves as a thin link: in each direction a first-in, first-out queue, drained at
 * `rate` bytes a second, and then `delay` milliseconds. All its connections share the link. It starts cut.
 */
export class Shaper {
  rate = 32_000;
  delay = 0;
  stalled = false;
  /** Toward the target and back: bytes that have left the queue, the writes that they came in, and what could have left. */
  directions = [0, 1].map(() => ({ queue: [], queued: 0, flying: [], credit: 0, bytes: 0, writes: 0, capacity: 0 }));
  #sockets = new Set();
  #isCut = true;

  static async to(port) {
    const shaper = new Shaper();
    const server = createServer({ noDelay: true }, (near) => shaper.#join(near, port)).listen(0, "127.0.0.1");
    await once(server.unref(), "listening");
    let last = now();
    const timer = setInterval(() => {
      const at = now();
      for (const direction of shaper.directions) shaper.#step(direction, at, at - last);
      last = at;
    }, 2).unref();
    shaper.close = () => {
      clearInterval(timer);
      server.close();
      shaper.cut();
    };
    return Object.assign(shaper, { port: server.address().port, url: `http://127.0.0.1:${server.address().port}` });
  }

  cut() {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  mend() {
    this.#isCut = false;
  }

  #join(near, port) {
    if (this.#isCut) return near.destroy();
    const pair = [near, connect({ port, host: "127.0.0.1", noDelay: true })];
    pair.forEach((from, side) => {
      const [to, direction] = [pair[1 - side], this.directions[side]];
      this.#sockets.add(from);
      from.on("error", () => {}).on("close", () => this.#sockets.delete(from) && to.destroy());
      from.on("data", (chunk) => {
        for (let at = 0; at < chunk.length; at += segmentBytes)
          direction.queue.push({ from, to, bytes: chunk.subarray(at, at + segmentBytes) });
        direction.writes++;
        direction.queued += chunk.length;
        if (direction.queued > bufferBytes) from.pause();
      });
    });
  }

  #step(direction, at, ms) {
    const { queue, flying } = direction;
    const earned = this.stalled ? 0 : (this.rate * ms) / 1000;
    direction.capacity += earned;
    direction.credit = queue.length > 0 ? direction.credit + earned : 0;
    while (queue.length > 0 && (queue[0].to.destroyed || queue[0].bytes.length <= direction.credit)) {
      const { from, to, bytes } = queue.shift();
      direction.queued -= bytes.length;
      if (direction.queued <= bufferBytes) from.resume();
      if (to.destroyed) continue;
      direction.credit -= bytes.length;
      direction.bytes += bytes.length;
      flying.push({ to, bytes, due: at + this.delay });
    }
    while (flying[0]?.due <= at) {
      const { to, bytes } = flying.shift();
      if (!to.destroyed) to.write(bytes);
    }
  }
}
