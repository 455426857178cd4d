import { SavedMap } from "../../core/state/saved-map.js";
import type { ContractPlan, ContractSpec } from "../../protocol/resources/contract.js";
import type { BrokerApi } from "../api.js";
import type { Answered } from "./messages.js";
import type { Path, Relay } from "./relay.js";

const grantsPrefix = "contracts/grants/";
const involvedPrefix = "contracts/involved/";

/** A plan that every broker on it has confirmed. */
export interface Grant {
  readonly id: number;
  readonly spec: ContractSpec;
  readonly when: string;
  readonly plan: ContractPlan;
  readonly paths: Readonly<Record<string, Path>>;
  readonly suppliers: readonly string[];
  readonly consumers: readonly string[];
}

/**
 * The plans of this broker's contracts, and the brokers that may hold something for it. Each of those is told which
 * plans stand until it holds none, so a reservation that a crash or a cut link left behind is released in the end.
 */
export class Grants {
  #grants = new SavedMap<Grant>(grantsPrefix);
  #involved = new SavedMap<Path>(involvedPrefix);
  #isUnsaved = false;
  /** The plans up to this one are granted or given up. One after it may be under way. */
  #settledTo = 0;
  #lastId = 0;

  constructor(
    private readonly broker: BrokerApi,
    private readonly relay: Relay,
  ) {}

  async open(): Promise<void> {
    const { state, clock } = this.broker;
    this.#grants = new SavedMap(grantsPrefix, await state.read(grantsPrefix));
    this.#involved = new SavedMap(involvedPrefix, await state.read(involvedPrefix));
    this.#settledTo = [...this.#grants.values()].reduce((last, { id }) => Math.max(last, id), clock.now().wall);
    this.#lastId = this.#settledTo;
  }

  get(name: string): Grant | undefined {
    return this.#grants.get(name);
  }

  all(): [string, Grant][] {
    return [...this.#grants];
  }

  get isIdle(): boolean {
    return this.#involved.size === 0;
  }

  /** By the clock, so that it is above any that a run before this one gave. */
  nextId(): number {
    this.#lastId = Math.max(this.#lastId + 1, Math.floor(this.broker.clock.now().wall));
    return this.#lastId;
  }

  involve(broker: string, path: Path): void {
    if (this.#involved.get(broker)?.join() === path.join()) return;
    this.#involved.set(broker, path);
    this.#isUnsaved = true;
  }

  async saveInvolved(): Promise<void> {
    if (this.#isUnsaved) await this.broker.state.save(this.#involved);
    this.#isUnsaved = false;
  }

  /** The plan with this id was granted, or else given up. */
  async settle(id: number, name: string, grant: Grant | undefined): Promise<void> {
    this.#settledTo = id;
    if (grant === undefined) return;
    this.#grants.set(name, grant);
    await this.broker.state.save(this.#grants);
  }

  async revoke(name: string): Promise<void> {
    const paths = this.#grants.get(name)?.paths;
    if (paths === undefined) return;
    this.#grants.delete(name);
    await this.broker.state.save(this.#grants);
    await this.release(Object.keys(paths));
  }

  /** Has these brokers give up what no longer stands. One that cannot be reached is told by a later review. */
  async release(brokers: readonly string[]): Promise<void> {
    await Promise.all(brokers.map((broker) => this.#tell(broker)));
  }

  /** The same for all, which also report. One that did not answer is left out. */
  async review(): Promise<Map<string, Answered<"review">>> {
    const now = this.broker.clock.now().wall;
    const offsets = new Map(this.relay.offsets);
    const told = [...this.#involved].map(
      async ([broker]) => [broker, await this.#tell(broker, { now, offsets })] as const,
    );
    return new Map((await Promise.all(told)).flatMap(([broker, answer]) => (answer ? [[broker, answer]] : [])));
  }

  async #tell(
    broker: string,
    clocks?: { now: number; offsets: Map<string, number> },
  ): Promise<Answered<"review"> | undefined> {
    const path = this.#involved.get(broker);
    const own = [...this.#grants.values()].filter(({ paths }) => Object.hasOwn(paths, broker));
    const [upTo, timed] = [this.#settledTo, new Set([broker, ...own.flatMap(({ suppliers }) => suppliers)])];
    const time = clocks && { now: clocks.now, offsets: [...clocks.offsets].filter(([name]) => timed.has(name)) };
    const answer =
      path &&
      (await this.relay.ask(path, "review", { ids: own.map(({ id }) => id), upTo, time }).catch(() => undefined));
    if (answer && own.length === 0 && upTo === this.#lastId) {
      this.#involved.delete(broker);
      this.broker.state.note(this.#involved);
    }
    return answer;
  }
}
