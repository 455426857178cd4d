import type { BrokerApi, Epoch, Writer } from "../../broker/api.js";
import { limits } from "../../protocol/limits.js";

/**
 * Gives each member's events an origin of their own, `GATEWAY.MEMBER`, which numbers them densely. It has the broker's
 * epoch, by which links know that they entered here.
 */
export class Origins {
  readonly #writers = new Map<string, Writer>();

  constructor(private readonly broker: BrokerApi) {}

  /** Past the limits, events take the broker's own origin. */
  writer(channel: string, member: string): Writer | undefined {
    const name = `${this.broker.name}.${member}`;
    const key = `${channel} ${name}`;
    if (!this.#writers.has(key) && this.#writers.size < limits.groupOrigins && name.length <= limits.nameLength) {
      const stream = { broker: name, channel, epoch: (this.broker.epochs.at(-1) as Epoch).id };
      let seq = 0;
      this.#writers.set(key, {
        name: "multicast",
        advance: (state, drafts) => ({ state, drafts }),
        origin: (received) => ({ stream, seq: ++seq, received }),
      });
    }
    return this.#writers.get(key);
  }
}
