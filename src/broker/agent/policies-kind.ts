import type { z } from "zod";
import { namedIn } from "../../core/agent/address.js";
import { Obligation } from "../../core/agent/obligation.js";
import type { Entry } from "../../core/log/entry.js";
import { SavedMap } from "../../core/state/saved-map.js";
import { severity } from "../../protocol/event.js";
import { limits } from "../../protocol/limits.js";
import { messageOf } from "../../protocol/problem.js";
import { checkSpec, SpecError, within } from "../../protocol/resources/check.js";
import {
  acknowledgement,
  checkWord,
  type PolicySpec,
  type PolicyStatus,
  policySpec,
} from "../../protocol/resources/policy.js";
import { sourceKind } from "../../protocol/resources/program.js";
import { roleSpec } from "../../protocol/resources/role.js";
import { formatTime } from "../../protocol/time.js";
import type { Caller } from "../access/caller.js";
import type { Identity } from "../access/identity.js";
import type { BrokerApi } from "../api.js";
import type { Kind } from "../kind.js";
import type { Cancel } from "../ports/clock.js";
import { isSameJson } from "../resources/same-json.js";
import { Inbox } from "./inbox.js";
import type { Knowledge } from "./knowledge.js";
import { type Order, orderIn, policiesChannel, policyClaims, repliesChannel, signedIn } from "./orders.js";
import { record } from "./record.js";
import { requireRole, speaksFor } from "./signatory.js";

type Policy = Order<z.infer<typeof policyClaims>>;
type Answer = Omit<PolicyStatus["entities"][number], "name">;

const issuedPrefix = "agent/issued/";
const answersPrefix = "agent/answers/";
/** How often it checks that the log still has each policy, for the sites that are yet to join. */
const refreshMs = 3_600_000;

/** The policies that this broker signs and sends, and what each entity has made of them. */
export class PoliciesKind implements Kind<PolicySpec, PolicyStatus> {
  readonly kind = "policies";
  readonly summary = "Obligations, knowledge, programs and roles, sent to entities in a role's name";
  readonly schema = policySpec;
  readonly guard = {
    sees: (caller: Caller, _name: string, { role }: PolicySpec): boolean => speaksFor(caller, role),
    admit: (caller: Caller, _name: string, { role }: PolicySpec): void => requireRole(caller, role),
  };
  /** The latest signed version of each, by role and name. A withdrawal stays, for the sites that are cut off. */
  #issued = new SavedMap<string>(issuedPrefix);
  /** By role, name and entity. */
  #answers = new SavedMap<Answer>(answersPrefix);
  readonly #entities = new Map<string, Set<string>>();
  readonly #specs = new Map<string, PolicySpec>();
  readonly #inbox: Inbox;
  #cancelRefresh: Cancel | undefined;

  constructor(
    private readonly broker: BrokerApi,
    private readonly identity: Identity,
    private readonly knowledge: Knowledge,
    /** The rest of the agent, which starts after its last kind and stops before it. */
    private readonly rest: { start(): Promise<void>; stop(): Promise<void> },
  ) {
    const filter = `type = 'tocsin.policy.acknowledged' AND recipient = '${broker.name}'`;
    const terms = { name: "tocsin.agent.acknowledgements", channel: repliesChannel, filter, width: 1000 };
    this.#inbox = new Inbox(broker, terms, (entry) => this.#hear(entry));
    const help = "Entities that a policy is addressed to, by what they have made of it.";
    broker.meters.collect("gauge", "policy_entities", help, ["policy", "state"], () =>
      [...this.#specs.keys()].flatMap((policy) => {
        const { inForce, pending, refused } = this.status(policy);
        const counts = Object.entries({ "in-force": inForce, pending, refused });
        return counts.map(([state, count]) => [{ policy, state }, count] as const);
      }),
    );
  }

  /** What does not depend on the entity. */
  check(name: string, { obligations = {}, knowledge = {}, programs = {}, roles = {} }: PolicySpec): void {
    checkWord(name);
    for (const [word, spec] of Object.entries(obligations))
      within(["obligations", word], () => new Obligation(word, spec));
    for (const [word, spec] of Object.entries(knowledge))
      within(["knowledge", word], () => checkSpec(this.knowledge.schema, spec));
    for (const [role, spec] of Object.entries(roles)) within(["roles", role], () => checkSpec(roleSpec, spec));
    for (const [word, { source }] of Object.entries(programs)) {
      if (sourceKind(source) !== "path") continue;
      throw new SpecError(["programs", word, "source"], "a path means nothing at another entity. Give a URL or a URN.");
    }
  }

  secrets({ knowledge = {} }: PolicySpec): string[] {
    return Object.entries(knowledge).flatMap(([word, spec]) =>
      this.knowledge.secrets(spec).map((path) => `knowledge.${word}.${path}`),
    );
  }

  async open(): Promise<void> {
    this.#issued = new SavedMap(issuedPrefix, await this.broker.state.read(issuedPrefix));
    this.#answers = new SavedMap(answersPrefix, await this.broker.state.read(answersPrefix));
    for (const [key] of this.#answers) this.#entitiesOf(key.split("/")[0] as string).add(key.split("/")[1] as string);
  }

  async apply(name: string, spec: PolicySpec): Promise<void> {
    const { role, to, ...parts } = spec;
    const old = this.#specs.get(name);
    if (old && old.role !== role) await this.remove(name);
    await this.#issue({ role, name, to, parts });
    this.#specs.set(name, spec);
  }

  async remove(name: string): Promise<void> {
    const { role, to } = this.#specs.get(name) as PolicySpec;
    await this.#issue({ role, name, to, parts: undefined });
    this.#specs.delete(name);
  }

  async started(): Promise<void> {
    // Its role was changed in the config file while the broker was stopped.
    for (const signed of [...this.#issued.values()]) {
      const { role, name, to, parts } = (orderIn(policyClaims, signed) as Policy).claims;
      if (parts !== undefined && this.#specs.get(name)?.role !== role) await this.#issue({ role, name, to });
    }
    await this.#refresh();
    await this.#inbox.keep(this.#issued.size > 0);
    await this.rest.start();
  }

  async stop(): Promise<void> {
    this.#cancelRefresh?.();
    this.#cancelRefresh = undefined;
    await Promise.all([this.#inbox.stop(), this.rest.stop()]);
  }

  status(name: string): PolicyStatus {
    const { role, to } = this.#specs.get(name) as PolicySpec;
    const key = `${role}.${name}`;
    const { version } = (this.#latest(key) as Policy).claims;
    const named = new Set(namedIn(to));
    const entities = [...new Set([...named, ...(this.#entities.get(key) ?? [])])].sort().map((entity) => {
      const answer = this.#answers.get(`${key}/${entity}`);
      const isCurrent = answer && (answer.version === version || (answer.state === "withdrawn" && !named.has(entity)));
      return { name: entity, ...answer, state: isCurrent ? answer.state : ("pending" as const) };
    });
    const count = (state: string): number => entities.filter((entity) => entity.state === state).length;
    return { version, inForce: count("in-force"), pending: count("pending"), refused: count("refused"), entities };
  }

  #latest(key: string): Policy | undefined {
    return orderIn(policyClaims, this.#issued.get(key));
  }

  #entitiesOf(key: string): Set<string> {
    return this.#entities.get(key) ?? (this.#entities.set(key, new Set()).get(key) as Set<string>);
  }

  async #issue(content: Omit<Policy["claims"], "iss" | "version">): Promise<void> {
    const { broker } = this;
    const key = `${content.role}.${content.name}`;
    const last = this.#latest(key)?.claims;
    const isSame = last && isSameJson([last.to, last.parts], [content.to, content.parts]);
    if (!isSame) {
      // The time orders versions from different brokers, and from one that has lost its data.
      const version = Math.max(Math.floor(broker.clock.now().wall), (last?.version ?? 0) + 1);
      this.#issued.set(key, await this.identity.sign("policy", { ...content, version }));
    }
    await broker.state.save(this.#issued);
    if (this.#cancelRefresh === undefined) return;
    await this.#inbox.keep(true);
    await this.#send(key);
  }

  /** Unless the log holds it already. */
  async #send(key: string): Promise<void> {
    const { broker } = this;
    const subject = `${broker.name}/${key}`;
    const last = await broker.channels.last(policiesChannel, subject);
    const { signed, claims } = this.#latest(key) as Policy;
    if (last && signedIn(last) === signed) return;
    const { role, name, version, parts } = claims;
    const type = parts === undefined ? "tocsin.policy.withdrawn" : "tocsin.policy.issued";
    // It overtakes routine events on a link, and never an alarm.
    await record(broker, policiesChannel, {
      type,
      subject,
      severitynumber: severity.error,
      data: { role, name, version, signed },
    });
  }

  async #refresh(): Promise<void> {
    this.#cancelRefresh = this.broker.clock.after(refreshMs, () => void this.#refresh());
    await Promise.all([...this.#issued].map(([key]) => this.#send(key))).catch((error: unknown) =>
      this.broker.logger.warn({ error: messageOf(error) }, "A policy was not sent. It is tried again in an hour"),
    );
  }

  async #hear({ event, origin }: Entry): Promise<void> {
    const { data } = acknowledgement.safeParse(event.data);
    if (data === undefined) return;
    const { role, policy, ...answer } = data;
    const [key, entity] = [`${role}.${policy}`, origin.stream.broker];
    const isPossible = answer.version <= (this.#latest(key)?.claims.version ?? 0);
    if (!isPossible || answer.version < (this.#answers.get(`${key}/${entity}`)?.version ?? 0)) return;
    const entities = this.#entitiesOf(key);
    if (entities.size >= limits.policyEntities && !entities.has(entity)) return;
    entities.add(entity);
    this.#answers.set(`${key}/${entity}`, { ...answer, at: formatTime(origin.received) });
    await this.broker.state.save(this.#answers);
  }
}
