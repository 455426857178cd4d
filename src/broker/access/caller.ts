import { Rights } from "../../core/access/rights.js";
import type { View } from "../../core/access/view.js";
import { TocsinError } from "../../protocol/problem.js";
import { type Action, adminRole } from "../../protocol/resources/role.js";
import { quote } from "../../protocol/wording.js";
import type { Actor } from "../actor.js";
import type { Cancel } from "../ports/clock.js";

/** How long a caller's rights last. */
export interface Lifetime {
  readonly ended: TocsinError | undefined;
  onEnd(listener: (why: TocsinError) => void): Cancel;
}

const endless: Lifetime = { ended: undefined, onEnd: () => () => {} };

const verbs: Record<Action, string> = {
  publish: "publish to",
  subscribe: "subscribe to",
  query: "query",
  manage: "manage",
};

/**
 * An actor that has been authenticated, with the rights that it had then. They never change: a caller ends instead,
 * and whoever holds a connection for it closes that. Wherever a channel is asked for, a pattern means all of its own.
 */
export class Caller implements Actor {
  constructor(
    readonly subject: string,
    readonly roles: readonly string[],
    readonly rights: Rights,
    private readonly lifetime: Lifetime = endless,
  ) {}

  get isAdministrator(): boolean {
    return this.rights.unlimited;
  }

  /** `unauthenticated` once its token has expired or been revoked; `unavailable` once one of its roles has changed. */
  get ended(): TocsinError | undefined {
    return this.lifetime.ended;
  }

  /** Calls back once, never within this call, even if it has ended already. */
  onEnd(listener: (why: TocsinError) => void): Cancel {
    return this.lifetime.onEnd(listener);
  }

  /** Whether it may do this to at least some events of the channel. */
  may(action: Action, channel: string): boolean {
    return this.rights.view(action, channel) !== undefined;
  }

  /** Whether it may do this to every event of the channel. */
  mayWholly(action: Action, channel: string): boolean {
    const view = this.rights.view(action, channel);
    return view !== undefined && view.expression === undefined;
  }

  /** The events to which it may do this. Throws `forbidden` if there are none. */
  view(action: Action, channel: string): View {
    this.requireLive();
    const view = this.rights.view(action, channel);
    if (view !== undefined) return view;
    throw this.refusal(`${verbs[action]} ${channel}`);
  }

  requireWholly(action: Action, channel: string): void {
    if (this.view(action, channel).expression !== undefined) throw this.refusal(`${verbs[action]} all of ${channel}`);
  }

  requireAdministrator(deed: string): void {
    this.requireLive();
    if (!this.isAdministrator) throw this.refusal(deed, "Only an administrator may.");
  }

  requireLive(): void {
    const { ended } = this.lifetime;
    if (ended) throw ended;
  }

  /** `deed` follows "may not". */
  refusal(deed: string, advice = "Ask for a role that allows it.", item?: number): TocsinError {
    const roles = this.roles.length === 0 ? "no role" : `the role${this.roles.length > 1 ? "s" : ""} `;
    const detail = `${quote(this.subject)}, with ${roles}${this.roles.join(", ")}, may not ${deed}. ${advice}`;
    return new TocsinError("forbidden", detail, item === undefined ? {} : { item });
  }
}

export function administrator(subject: string, lifetime?: Lifetime): Caller {
  return new Caller(subject, [adminRole], Rights.all, lifetime);
}

/** Stands in until someone has been authenticated. */
export const nobody = new Caller("anonymous", [], Rights.none);
