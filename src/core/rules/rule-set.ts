import type { Draft } from "../log/draft.js";
import type { Routed, Rule, Verdict } from "./rule.js";

export interface Routing {
  /** By channel, each in the order given. The channel that was asked for is always there. */
  readonly drafts: Map<string, Draft[]>;
  readonly dropped: number;
}

/** Rules in order. Each sees the event as the ones before it left it. */
export class RuleSet {
  readonly #byName = new Map<string, Rule>();
  #ordered: Rule[] | undefined;

  get size(): number {
    return this.#byName.size;
  }

  get(name: string): Rule | undefined {
    return this.#byName.get(name);
  }

  set(rule: Rule): void {
    this.#byName.set(rule.name, rule);
    this.#ordered = undefined;
  }

  delete(name: string): void {
    this.#byName.delete(name);
    this.#ordered = undefined;
  }

  /** By `order`, and then by name. */
  get ordered(): readonly Rule[] {
    this.#ordered ??= [...this.#byName.values()].sort(
      (a, b) => (a.spec.order ?? 0) - (b.spec.order ?? 0) || (a.name < b.name ? -1 : 1),
    );
    return this.#ordered;
  }

  /** What one event becomes; undefined if it is dropped. */
  route(
    draft: Draft,
    channel: string,
    input: string | undefined,
    trace?: (rule: Rule, verdict: Verdict) => void,
  ): Routed | undefined {
    let routed: Routed = { draft, channel };
    for (const rule of this.ordered) {
      const verdict = rule.judge(routed.draft, routed.channel, input);
      trace?.(rule, verdict);
      if (verdict.outcome === "dropped") return undefined;
      if (verdict.outcome !== "applied") continue;
      routed = verdict;
      if (rule.spec.stop) break;
    }
    return routed;
  }

  /** What a batch becomes; undefined if it stays as it is. */
  routeAll(drafts: readonly Draft[], channel: string, input: string | undefined): Routing | undefined {
    if (this.size === 0) return undefined;
    const byChannel = new Map<string, Draft[]>([[channel, []]]);
    let dropped = 0;
    let changed = false;
    for (const draft of drafts) {
      const routed = this.route(draft, channel, input);
      changed ||= routed?.draft !== draft || routed.channel !== channel;
      if (routed === undefined) dropped++;
      else if (!byChannel.get(routed.channel)?.push(routed.draft)) byChannel.set(routed.channel, [routed.draft]);
    }
    return changed ? { drafts: byChannel, dropped } : undefined;
  }
}
