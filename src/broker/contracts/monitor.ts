import { type Count, Tally } from "../../core/contracts/tally.js";
import { contractOf } from "../../core/delivery/covered.js";
import type { Entry } from "../../core/log/entry.js";
import type { BrokerApi } from "../api.js";
import type { Cancel } from "../ports/clock.js";
import { type Asked, type Commitment, stampOf } from "./messages.js";

interface Watched {
  readonly commitment: Commitment;
  readonly tally: Tally;
  offsets: ReadonlyMap<string, number>;
}

/** Counts the covered events that are published here, and times those that are consumed here. */
export class Monitor {
  /** By stamp. */
  #watched = new Map<unknown, Watched>();
  #channels = new Set<string>();
  #cancel: Cancel | undefined;

  constructor(private readonly broker: BrokerApi) {}

  follow(commitments: readonly Commitment[]): void {
    const own = commitments.filter(({ supply, isConsumer }) => supply || isConsumer);
    const watched = own.map((commitment): [string, Watched] => {
      const old = this.#watched.get(stampOf(commitment));
      if (old?.commitment === commitment) return [stampOf(commitment), old];
      const tally = old?.tally ?? new Tally([]);
      tally.deadlines = commitment.deadlines;
      return [stampOf(commitment), { commitment, tally, offsets: new Map(commitment.offsets) }];
    });
    this.#watched = new Map(watched);
    this.#channels = new Set(own.flatMap(({ channels }) => channels));
    this.#cancel?.();
    this.#cancel =
      own.length > 0 ? this.broker.channels.watch("*", (...commit) => this.#committed(...commit)) : undefined;
  }

  exceeded(stamp: string): void {
    const tally = this.#watched.get(stamp)?.tally;
    if (tally) tally.excess++;
  }

  /** By contract. */
  take(commitments: readonly Commitment[], time: NonNullable<Asked<"review">["time"]>): [string, Count][] {
    const offsets = new Map(time.offsets);
    return commitments.flatMap((commitment): [string, Count][] => {
      const watched = this.#watched.get(stampOf(commitment));
      if (watched) watched.offsets = offsets;
      const count = watched?.tally.take((supplier) => time.now + (offsets.get(supplier) ?? 0));
      return count ? [[commitment.contract, count]] : [];
    });
  }

  #committed(channel: string, entries: readonly Entry[]): void {
    if (!this.#channels.has(channel)) return;
    const { name: here, clock } = this.broker;
    const { wall } = clock.now();
    for (const entry of entries) {
      const watched = this.#watched.get(contractOf(entry));
      const { stream, received } = entry.origin;
      if (watched?.commitment.channel !== stream.channel || !watched.commitment.suppliers.includes(stream.broker))
        continue;
      const { commitment, tally, offsets } = watched;
      const aheadMs = (offsets.get(here) ?? 0) - (offsets.get(stream.broker) ?? 0);
      if (stream.broker === here) tally.sent(here, received);
      if (commitment.isConsumer) tally.arrived(stream.broker, received, wall - aheadMs - received);
    }
  }
}
