// The links on which a backlog is drained, and the alarms that are timed on them.
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "./machine.js";

export const backlogEvents = 100_000;
const alarmEveryMs = 530;

/** Each phase is its length in milliseconds, and its bytes a second. At 0 the link is stalled. */
export const badLinks = {
  thin: { delay: 0, phases: [[20_000, 32_000]] },
  satellite: {
    delay: 300,
    phases: [
      [8000, 32_000],
      [2000, 0],
      [6000, 32_000],
      [8000, 8000],
      [1500, 0],
      [4000, 8000],
      [6000, 32_000],
    ],
  },
};

/**
 * Takes a shaper through a link's phases, and calls `send(id)` about twice a second. Gives when each alarm was sent,
 * when the rate dropped, and `excess(from, to)`: the time between, less the one-way delay and any stall.
 */
export async function drive(shaper, { delay, phases }, send, scale = 1) {
  const [sent, stalls, drops, sending] = [new Map(), [], [], []];
  const timer = setInterval(() => {
    const id = `alarm-${sent.size}`;
    sent.set(id, now());
    sending.push(send(id));
  }, alarmEveryMs);
  for (const [ms, rate] of phases) {
    const began = now();
    if (rate > 0 && rate < shaper.rate) drops.push(began);
    Object.assign(shaper, rate > 0 ? { rate, stalled: false } : { stalled: true });
    await sleep(ms * scale);
    if (rate === 0) stalls.push([began, now()]);
  }
  clearInterval(timer);
  await Promise.all(sending);
  const stalled = (from, to) =>
    stalls.reduce((sum, [a, b]) => sum + Math.max(0, Math.min(b, to) - Math.max(a, from)), 0);
  return { sent, drops, excess: (from, to) => to - from - delay - stalled(from, to) };
}
