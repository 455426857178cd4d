import { messageOf } from "../../protocol/problem.js";
import type { AgentStatus } from "../../protocol/requests.js";
import type { Identity } from "../access/identity.js";
import type { BrokerApi } from "../api.js";
import type { Kind } from "../kind.js";
import type { Links } from "../links/links.js";
import type { Items } from "../modes/items.js";
import type { Cancel } from "../ports/clock.js";
import type { ProbeType } from "../ports/probe.js";
import type { ProgramSource } from "../ports/program-source.js";
import type { Sandbox } from "../ports/sandbox.js";
import type { Utilities } from "../ports/utilities.js";
import { Serial } from "../serial.js";
import { Authority } from "./authority.js";
import { HeldPolicies } from "./held-policies.js";
import { Inbox } from "./inbox.js";
import { Knowledge } from "./knowledge.js";
import { Modes } from "./modes.js";
import { Obligations } from "./obligations.js";
import { policiesChannel, repliesChannel, requestsChannel, signedIn } from "./orders.js";
import { Performer } from "./performer.js";
import { PoliciesKind } from "./policies-kind.js";
import { PolicyRoles } from "./policy-roles.js";
import { ProgramCache } from "./program-cache.js";
import { ProgramTickets } from "./program-tickets.js";
import { Programs } from "./programs.js";
import { Requester } from "./requester.js";
import { Responder } from "./responder.js";
import type { AgentSettings } from "./settings.js";

export interface AgentParts {
  readonly identity: Identity;
  readonly links: Links;
  readonly items: Items;
  readonly probes: Readonly<Record<string, ProbeType>>;
  readonly utilities: Utilities;
  readonly sandbox: Sandbox;
  readonly programSource: ProgramSource;
}

/** A broker as a managed entity, and as the place from which managers manage others. */
export class Agent {
  readonly kinds: readonly Kind[];
  readonly requester: Requester;
  readonly cache: ProgramCache;
  readonly #authority: Authority;
  readonly #modes: Modes;
  readonly #programs: Programs;
  readonly #obligations: Obligations;
  readonly #roles: PolicyRoles;
  readonly #held: HeldPolicies;
  readonly #responder: Responder;
  readonly #policyInbox: Inbox;
  readonly #reviews = new Serial();
  #isReviewDue = false;
  /** Set while it runs. */
  #unlisten: Cancel | undefined;

  constructor(
    private readonly broker: BrokerApi,
    settings: AgentSettings,
    { identity, links, items, probes, utilities, sandbox, programSource }: AgentParts,
  ) {
    const authority = new Authority(settings, broker, identity);
    const modes = new Modes(items, authority);
    const knowledge = new Knowledge(broker, authority, modes, probes);
    const cache = new ProgramCache(broker, programSource, new ProgramTickets(links, identity));
    const programs = new Programs(broker, { authority, cache, sandbox }, knowledge, () => this.#obligations);
    const performer = new Performer(broker, authority, modes, utilities, programs);
    const obligations = new Obligations(broker, authority, knowledge, performer);
    const roles = new PolicyRoles(broker, authority);
    [this.#authority, this.#modes, this.cache] = [authority, modes, cache];
    [this.#programs, this.#obligations, this.#roles] = [programs, obligations, roles];
    this.#held = new HeldPolicies(broker, authority, { roles, knowledge, programs, obligations });
    this.#responder = new Responder(broker, authority, knowledge, performer);
    this.requester = new Requester(broker, identity, this.#responder);
    const terms = { name: "tocsin.agent.policies", channel: policiesChannel, width: 64 };
    this.#policyInbox = new Inbox(broker, terms, (entry) => this.#held.receive(signedIn(entry)));
    this.kinds = [knowledge, programs, obligations, new PoliciesKind(broker, identity, knowledge, this)];
    broker.post.carry(policiesChannel, { from: "earliest" });
    broker.post.carry(requestsChannel);
    broker.post.carry(repliesChannel);
  }

  /** Called once all of its kinds have started. */
  async start(): Promise<void> {
    await Promise.all([this.#roles.open(), this.#held.open(), this.#responder.open()]);
    this.#unlisten = this.#authority.identity.onChange(() => this.#reviewSoon());
    await this.#reviews.run(() => this.#review());
    await this.#obligations.begin();
  }

  /** Called before any of its kinds stops. */
  async stop(): Promise<void> {
    this.#unlisten?.();
    this.#unlisten = undefined;
    await this.#reviews.run(() => Promise.all([this.#policyInbox.stop(), this.#responder.stop()]));
  }

  configure(settings: AgentSettings): void {
    this.#authority.settings = settings;
    this.#reviewSoon();
  }

  status(): AgentStatus {
    const { labels, precedence } = this.#authority;
    const { name } = this.broker;
    return {
      name,
      labels,
      precedence: [...precedence.roles],
      policies: this.#held.list(),
      modes: this.#modes.current(),
    };
  }

  #reviewSoon(): void {
    if (this.#isReviewDue) return;
    this.#isReviewDue = true;
    this.broker.clock.soon(() => {
      void this.#reviews
        .run(async () => {
          this.#isReviewDue = false;
          if (this.#unlisten) await this.#review();
        })
        .catch((error: unknown) =>
          this.broker.logger.warn({ error: messageOf(error) }, "The policies were not reviewed"),
        );
    });
  }

  async #review(): Promise<void> {
    await this.#held.review();
    await this.#programs.review();
    const { isManaged } = this.#authority;
    await Promise.all([this.#policyInbox.keep(isManaged), this.#responder.inbox.keep(isManaged)]);
  }
}
