import { isClosed, namedIn } from "../../core/agent/address.js";
import { compileFilter } from "../../core/filter/compile.js";
import type { Entry } from "../../core/log/entry.js";
import { severity } from "../../protocol/event.js";
import { limits } from "../../protocol/limits.js";
import { TocsinError } from "../../protocol/problem.js";
import { type Reply, type RequestResult, type RequestSpec, reply } from "../../protocol/requests.js";
import { SpecError } from "../../protocol/resources/check.js";
import { formatTime } from "../../protocol/time.js";
import { formatDuration, parseDuration } from "../../protocol/units.js";
import { quote } from "../../protocol/wording.js";
import type { Caller } from "../access/caller.js";
import type { Identity } from "../access/identity.js";
import type { BrokerApi } from "../api.js";
import { orderIn, repliesChannel, requestClaims, requestsChannel, signedIn } from "./orders.js";
import { pause } from "./pause.js";
import { record } from "./record.js";
import type { Responder } from "./responder.js";
import { requireRole, speaksFor } from "./signatory.js";

/** Up to this many named entities each get a copy, which crosses only the links to them. Otherwise one goes to all. */
const mostCopies = 16;

/** The replies to one request so far. */
class Replies {
  readonly #byEntity = new Map<string, Reply>();

  constructor(
    private readonly id: string,
    private readonly named: readonly string[],
  ) {}

  get missing(): string[] {
    return this.named.filter((entity) => !this.#byEntity.has(entity));
  }

  add(entries: readonly Entry[]): void {
    for (const entry of entries) {
      const said = entry.subject === this.id ? reply.safeParse(entry.event.data).data : undefined;
      const entity = entry.origin.stream.broker;
      if (said && this.#byEntity.size < limits.policyEntities) this.#byEntity.set(entity, { ...said, entity });
    }
  }

  result(deadline: number): RequestResult {
    const replies = [...this.#byEntity.values()].sort((a, b) => (a.entity < b.entity ? -1 : 1));
    return { id: this.id, deadline: formatTime(deadline), replies, missing: this.missing };
  }
}

/** Sends a manager's requests, and gathers the replies. Both are events, so a reply can also be read later. */
export class Requester {
  constructor(
    private readonly broker: BrokerApi,
    private readonly identity: Identity,
    private readonly responder: Responder,
  ) {}

  async send(spec: RequestSpec, caller: Caller, signal: AbortSignal): Promise<RequestResult> {
    const { broker } = this;
    const { role, to = { names: [broker.name] }, deadline: within = "10s", wait = within, ...parts } = spec;
    requireRole(caller, role);
    const isForSelf = isClosed(to) && namedIn(to).every((name) => name === broker.name);
    if (role === undefined && !isForSelf) {
      throw new SpecError(["role"], "other entities obey only a role. Name one that is under their agent.precedence.");
    }
    if (!parts.do?.length && !parts.read?.length) throw new SpecError([], "say what is wanted, with do or read.");
    if (parseDuration(within) > limits.requestDeadlineMs) {
      throw new SpecError(["deadline"], `write at most ${formatDuration(limits.requestDeadlineMs)}.`);
    }
    const id = broker.newId();
    const deadline = Math.floor(broker.clock.now().wall + parseDuration(within));
    const signed = await this.identity.sign("request", { jti: id, role, to, deadline, parts });
    const replies = new Replies(id, namedIn(to));
    const answered = new AbortController();
    const end = (): void => answered.abort();
    const unwatch = broker.channels.watch(repliesChannel, (_, entries) => {
      replies.add(entries);
      if (isClosed(to) && replies.missing.length === 0) end();
    });
    signal.addEventListener("abort", end);
    try {
      const data = { role, to, ...parts, deadline: formatTime(deadline), by: caller.subject, signed };
      const event = { type: "tocsin.request", subject: id, correlationid: id, severitynumber: severity.error, data };
      const isForFew = isClosed(to) && namedIn(to).length <= mostCopies;
      const copies = isForFew ? namedIn(to).map((recipient) => ({ ...event, recipient })) : [event];
      await record(broker, requestsChannel, ...copies);
      this.responder.takeOwn(signed);
      await pause(broker.clock, Math.min(parseDuration(wait), limits.pullWaitMs), answered.signal).catch(() => {});
      return replies.result(deadline);
    } finally {
      unwatch();
      signal.removeEventListener("abort", end);
    }
  }

  async result(id: string, caller: Caller): Promise<RequestResult> {
    const { channels, name } = this.broker;
    const asked = /^[\w-]+$/.test(id) ? await channels.last(requestsChannel, id) : undefined;
    const isOurs = asked?.origin.stream.broker === name;
    const claims = isOurs ? orderIn(requestClaims, signedIn(asked))?.claims : undefined;
    if (!asked || !claims || !speaksFor(caller, claims.role)) {
      throw new TocsinError("not-found", `There is no request ${quote(id)} of yours. Ask the broker that sent it.`);
    }
    const replies = new Replies(id, namedIn(claims.to));
    const filter = compileFilter(`subject = '${id}'`);
    let after = await channels.before(repliesChannel, formatTime(asked.received));
    for (const head = channels.head(repliesChannel); after < head; ) {
      const { entries, next } = await channels.read(repliesChannel, { after, limit: 1000, filter });
      replies.add(entries);
      after = next;
    }
    return replies.result(claims.deadline);
  }
}
