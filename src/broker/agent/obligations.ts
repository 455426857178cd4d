import { literalStep } from "../../core/agent/actions.js";
import { Cascades } from "../../core/agent/cascade.js";
import { resolve, type Verdict } from "../../core/agent/conflicts.js";
import { Obligation } from "../../core/agent/obligation.js";
import { Recent } from "../../core/agent/recent.js";
import type { Entry } from "../../core/log/entry.js";
import { SavedMap } from "../../core/state/saved-map.js";
import { within } from "../../protocol/resources/check.js";
import { type ObligationSpec, type ObligationStatus, obligationSpec } from "../../protocol/resources/obligation.js";
import type { BrokerApi } from "../api.js";
import type { Authority } from "./authority.js";
import { type Court, Duty, subscriptionOf } from "./duty.js";
import { Holdings, type Warrant } from "./holdings.js";
import type { Knowledge } from "./knowledge.js";
import type { Performer } from "./performer.js";

const prefix = "agent/obligations/";
const owner = "an obligation";
/** Contested events whose verdicts are kept for the obligations that come to them later. */
const rememberedVerdicts = 20_000;

interface Times {
  /** It answers the events that arrived from then on. */
  readonly since: number;
  /** When its cooldown began, and for which event. After a crash, that event may still need its answer. */
  readonly acted?: number;
  readonly event?: string;
}

const canConflict = ({ decides, modes }: Obligation): boolean => decides !== undefined || modes.size > 0;

/** On an event, if a condition holds, act. Where responses conflict, this is where the strongest is chosen. */
export class Obligations extends Holdings<ObligationSpec, ObligationStatus> implements Court {
  readonly kind = "obligations";
  readonly summary = "On an event, if a condition holds, act";
  readonly schema = obligationSpec;
  readonly cascades = new Cascades();
  readonly #duties = new Map<string, Duty>();
  readonly #verdicts = new Recent<string, ReadonlyMap<string, Verdict>>(rememberedVerdicts);
  #times = new SavedMap<Times>(prefix);
  #isWorking = false;

  constructor(
    readonly broker: BrokerApi,
    readonly authority: Authority,
    readonly knowledge: Knowledge,
    readonly performer: Performer,
  ) {
    super();
    const help = "Events that an obligation has heard, by what became of them.";
    broker.meters.collect("counter", "obligation_events_total", help, ["obligation", "outcome"], () =>
      [...this.#duties].flatMap(([obligation, { counts }]) =>
        Object.entries(counts).map(([outcome, count]) => [{ obligation, outcome }, count] as const),
      ),
    );
  }

  async open(): Promise<void> {
    this.#times = new SavedMap(prefix, await this.broker.state.read(prefix));
  }

  /** Called once policies and programs have brought theirs back, so that none acts without its rivals. */
  async begin(): Promise<void> {
    const wanted = new Set([...this.#duties.keys()].map(subscriptionOf));
    for (const name of this.broker.subscriptions.owned(owner)) {
      if (!wanted.has(name)) await this.broker.subscriptions.disown(name);
    }
    this.#isWorking = true;
    for (const duty of this.#duties.values()) duty.start();
  }

  async stop(): Promise<void> {
    this.#isWorking = false;
    await Promise.all([...this.#duties.values()].map((duty) => duty.stop()));
  }

  async status(name: string): Promise<ObligationStatus> {
    const { obligation, from, counts, trouble } = this.#duties.get(name) as Duty;
    const { backlog } = await this.broker.subscriptions.status(subscriptionOf(name));
    const { role, spec } = obligation;
    const isDeaf = !this.authority.caller(role).may("subscribe", spec.channel);
    const why = isDeaf ? `The role ${role} may not subscribe to ${spec.channel}, so it hears nothing.` : trouble;
    return { channel: spec.channel, role, from, backlog, trouble: why, counts: { ...counts } };
  }

  /** The first obligation to reach a contested event decides for all, so that they go by the same knowledge. */
  async judge(obligation: Obligation, entry: Entry): Promise<Verdict | undefined> {
    const { knowledge, authority } = this;
    const holds = (one: Obligation): boolean => one.holds(entry, () => knowledge.local(one.role));
    const rivals = canConflict(obligation) ? this.#rivals(obligation, entry) : [];
    const all = [obligation, ...rivals];
    await Promise.all(all.map(({ role }) => knowledge.firstReadings(role)));
    if (rivals.length === 0) return holds(obligation) ? { beat: [] } : undefined;
    const key = `${entry.channel}/${entry.position}`;
    const verdicts = this.#verdicts.get(key) ?? resolve(all.filter(holds), authority.precedence);
    this.#verdicts.set(key, verdicts);
    return verdicts.get(obligation.name);
  }

  mayActNow({ name, cooldownMs }: Obligation, event: string): boolean {
    if (cooldownMs === 0) return true;
    const { wall } = this.broker.clock.now();
    const times = this.#times.get(name) as Times;
    if (times.event === event) return true;
    // A time in the future comes of a clock that has been set back.
    if (times.acted !== undefined && times.acted <= wall && wall < times.acted + cooldownMs) return false;
    this.#times.set(name, { ...times, acted: wall, event });
    this.broker.state.save(this.#times).catch(() => {});
    return true;
  }

  protected examine(name: string, spec: ObligationSpec, { role }: Warrant): void {
    new Obligation(name, spec);
    if (role !== undefined) this.authority.caller(role).view("subscribe", spec.channel);
    for (const [index, action] of spec.do.entries()) {
      within(["do", index], () => this.performer.permit(role, literalStep(action)));
    }
  }

  protected async hold(name: string, spec: ObligationSpec, { role = spec.role, from }: Warrant): Promise<void> {
    const { broker } = this;
    const obligation = new Obligation(name, { ...spec, role });
    const old = this.#duties.get(name);
    await old?.stop();
    await broker.subscriptions.own(subscriptionOf(name), owner, { channels: [spec.channel], filter: spec.filter });
    const duty = new Duty(obligation, from, old?.counts ?? {}, this);
    this.#duties.set(name, duty);
    if (this.#times.get(name) === undefined) this.#times.set(name, { since: Math.floor(broker.clock.now().wall) });
    if (this.#isWorking) duty.start();
    await broker.state.save(this.#times);
  }

  protected async drop(name: string): Promise<void> {
    await this.#duties.get(name)?.stop();
    this.#duties.delete(name);
    this.#times.delete(name);
    this.broker.state.note(this.#times);
    await this.broker.subscriptions.disown(subscriptionOf(name));
  }

  /** The other obligations that could conflict, and that will be given this event or have been. */
  #rivals(obligation: Obligation, entry: Entry): Obligation[] {
    const rivals: Obligation[] = [];
    for (const [name, { obligation: other }] of this.#duties) {
      if (name === obligation.name || !canConflict(other) || !other.hears(entry)) continue;
      const isTooNew = entry.received < (this.#times.get(name)?.since ?? 0);
      if (!isTooNew && this.authority.sees(other.role, entry)) rivals.push(other);
    }
    return rivals;
  }
}
