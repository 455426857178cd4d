import type { Cause } from "../../core/agent/cascade.js";
import { objection, type Setting } from "../../core/agent/mode-change.js";
import { SavedMap } from "../../core/state/saved-map.js";
import { limits } from "../../protocol/limits.js";
import { TocsinError } from "../../protocol/problem.js";
import type { BrokerApi } from "../api.js";
import type { Authority } from "./authority.js";

/** All that obligations, programs and requests know of modes. */
export interface Modes {
  open(): Promise<void>;
  /** The mode of each item. */
  current(): Record<string, string>;
  /** Resolves once it is durable, or with the reason why the present mode stands. The role has been checked. */
  set(item: string, wanted: Setting, by: string, cause: Cause): Promise<string | undefined>;
}

const prefix = "agent/modes/";

/** Modes as named values of one entity. An item exists once it has been set. */
export class EntityModes implements Modes {
  #settings = new SavedMap<Setting>(prefix);

  constructor(
    private readonly broker: BrokerApi,
    private readonly authority: Authority,
  ) {}

  async open(): Promise<void> {
    this.#settings = new SavedMap(prefix, await this.broker.state.read(prefix));
  }

  current(): Record<string, string> {
    return Object.fromEntries(Array.from(this.#settings, ([item, { mode }]) => [item, mode]));
  }

  async set(item: string, wanted: Setting, by: string, cause: Cause): Promise<string | undefined> {
    const { broker } = this;
    const present = this.#settings.get(item);
    if (present === undefined && this.#settings.size >= limits.modes) {
      throw new TocsinError("conflict", `An entity has at most ${limits.modes} items with a mode.`);
    }
    const reason = present && objection(present, wanted, broker.clock.now().wall, this.authority.precedence);
    if (reason !== undefined) return present?.mode === wanted.mode ? undefined : reason;
    this.#settings.set(item, wanted);
    const saved = broker.state.save(this.#settings);
    if (present?.mode === wanted.mode) return void (await saved);
    const data = { entity: broker.name, item, from: present?.mode ?? null, to: wanted.mode, role: wanted.role, by };
    await saved.finally(() =>
      broker.announce("tocsin.modes", { type: "tocsin.mode.changed", subject: item, ...cause, data }),
    );
    return undefined;
  }
}
