import type { Measured } from "../../protocol/resources/contract.js";
import type { Point } from "./density.js";
import { type Count, millisecondsAt } from "./tally.js";

const windowMs = 300_000;

interface Round {
  readonly at: number;
  readonly sent: number;
  readonly excess: number;
  /** For each point. */
  readonly failed: readonly number[];
  readonly latencies: Count["latencies"];
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);

/** How well one contract has been kept of late, from the counts of its suppliers and consumers. */
export class Score {
  isBreached = false;
  #rounds: Round[] = [];
  #heard: (readonly [broker: string, count: Count])[] = [];

  constructor(private readonly points: readonly Point[]) {}

  hear(broker: string, count: Count): void {
    const at = this.#heard.findIndex(([other]) => other === broker);
    const old = this.#heard[at]?.[1];
    if (old === undefined) return void this.#heard.push([broker, count]);
    const latencies = new Map(old.latencies);
    for (const [step, events] of count.latencies) latencies.set(step, (latencies.get(step) ?? 0) + events);
    const onTime = count.onTime.map((events, point) => events + (old.onTime[point] ?? 0));
    const [sent, excess] = [old.sent + count.sent, old.excess + count.excess];
    this.#heard[at] = [broker, { sent, excess, onTime, latencies: [...latencies] }];
  }

  /** Every client has been heard. Two consumers are never taken to have missed the same event. */
  settle(consumers: readonly string[], now: number): void {
    const counts = new Map(this.#heard.splice(0));
    const all = [...counts.values()];
    const sent = sum(all.map((count) => count.sent));
    const missed = (point: number): number =>
      sum(consumers.map((consumer) => Math.max(0, sent - (counts.get(consumer)?.onTime[point] ?? 0))));
    const failed = this.points.map((_, point) => Math.min(sent, missed(point)));
    const [excess, latencies] = [sum(all.map((count) => count.excess)), all.flatMap((count) => count.latencies)];
    this.#rounds = this.#rounds.filter(({ at }) => now - at < windowMs);
    if (all.length > 0) this.#rounds.push({ at: now, sent, excess, failed, latencies });
    // A breach begins beyond what chance explains, and ends only once the promise is kept again.
    const events = this.#total(({ sent }) => sent);
    this.isBreached = this.points.some(([, probability], point) => {
      const expected = events * (1 - probability);
      const chance = this.isBreached || expected === 0 ? 0 : 1 + 3 * Math.sqrt(expected * probability);
      return this.#total(({ failed }) => failed[point] ?? 0) > expected + chance + 1e-9;
    });
  }

  get measured(): Measured {
    const events = this.#total(({ sent }) => sent);
    const steps = this.#rounds.flatMap(({ latencies }) => latencies).sort((a, b) => a[0] - b[0]);
    const arrivals = sum(steps.map(([, count]) => count));
    const percentile = (share: number): number => {
      let seen = 0;
      const found = steps.find(([, count]) => {
        seen += count;
        return seen >= share * arrivals;
      });
      return millisecondsAt(found?.[0] ?? 0);
    };
    return {
      events,
      excess: this.#total(({ excess }) => excess),
      onTime: this.points.map((_, point) =>
        events === 0 ? null : 1 - this.#total(({ failed }) => failed[point] ?? 0) / events,
      ),
      latencyMs: arrivals === 0 ? null : { p50: percentile(0.5), p99: percentile(0.99), max: percentile(1) },
    };
  }

  #total(amount: (round: Round) => number): number {
    return sum(this.#rounds.map(amount));
  }
}
