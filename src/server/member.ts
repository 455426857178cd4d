import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Relay } from "../adapters/http/relay.js";
import { Journals } from "../adapters/jetstream/journals.js";
import type { Holder } from "../adapters/jetstream/lease.js";
import { Members } from "../adapters/jetstream/members.js";
import { Nats, NatsError } from "../adapters/jetstream/nats.js";
import { Overseer } from "../adapters/jetstream/overseer.js";
import { namespaceOf } from "../adapters/jetstream/placement.js";
import { JetStreamStore } from "../adapters/jetstream/store.js";
import { formatAddress } from "../adapters/network/address.js";
import { bindError } from "../adapters/network/bind-error.js";
import { createLog, type Log } from "../adapters/telemetry/logger.js";
import { StoreError } from "../broker/ports/store.js";
import type { Logger } from "../broker/ports/telemetry.js";
import type { JetstreamSpec } from "../protocol/cluster.js";
import { messageOf, TocsinError } from "../protocol/problem.js";
import { parseDuration } from "../protocol/units.js";
import { refuseHalfMigrated } from "./migrate.js";
import { type ConfigSource, keysNeedingRestart, makePlan, type Plan } from "./plan.js";
import { localUrl, type Running, Service } from "./service.js";
import { nameOfMachine } from "./settings.js";

/** How long a start waits for JetStream, whose servers may be starting too. */
const startMs = 30_000;
const retryMs = 500;

const isPassing = (error: unknown): boolean =>
  error instanceof NatsError || error instanceof StoreError || (error as TocsinError).kind === "unavailable";

/** One broker of a cluster. It relays to the leader until its own turn comes, and again if it loses the lead. */
export class Member implements Running {
  url = "";
  readonly #log: Log;
  readonly #closing = new AbortController();
  #plan: Plan;
  #port: number;
  #relay: Relay | undefined;
  #service: Service | undefined;
  #running: Promise<void> = Promise.resolve();

  private constructor(
    private readonly source: ConfigSource,
    private readonly first: Plan,
    private readonly cluster: JetstreamSpec,
  ) {
    this.#plan = first;
    this.#port = first.address.port;
    this.#log = createLog(first.settings.log);
  }

  /** Resolves once it leads, or has seen that another does. */
  static start(source: ConfigSource, plan: Plan, cluster: JetstreamSpec): Promise<Member> {
    const member = new Member(source, plan, cluster);
    return new Promise((resolve, reject) => {
      member.#running = member.#run(() => resolve(member));
      member.#running.catch(reject);
    });
  }

  get name(): string {
    return this.first.settings.name ?? nameOfMachine();
  }

  get logger(): Logger {
    return this.#log.logger;
  }

  async reload(): Promise<string[]> {
    const service = this.#service;
    const needRestart = await service?.reload();
    const plan = await makePlan(this.source, this.first).catch((error: unknown) => {
      this.logger.error({ error: messageOf(error) }, "The config was not reloaded, and the old one stays in force");
      throw error;
    });
    const fixed = keysNeedingRestart(this.first, plan);
    const sections = fixed.map((key) => key.split(".")[0] as string);
    const kept = Object.fromEntries(sections.map((key) => [key, this.first.settings[key]]));
    const auth = plan.settings.auth ?? this.#plan.settings.auth;
    const tls = fixed.includes("tls") ? this.first.tls : plan.tls;
    this.#plan = { ...plan, tls, settings: { ...plan.settings, ...kept, auth } };
    if (tls) this.#relay?.setTls(tls);
    if (!service)
      this.logger.info({ needRestart: fixed }, "The config was reloaded, and applies once this broker leads");
    return needRestart ?? fixed;
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#running;
  }

  async #run(started: () => void): Promise<void> {
    const { signal } = this.#closing;
    const deadline = performance.now() + startMs;
    let hasStarted = false;
    let nats: Nats | undefined;
    let members: Members | undefined;
    try {
      await this.#openRelay();
      const me = this.#identity();
      const ready = (): void => {
        hasStarted = true;
        started();
      };
      for (let complaint = ""; !signal.aborted; ) {
        try {
          await this.#openRelay();
          nats ??= await Nats.connect(this.cluster, this.first.directory);
          members ??= new Members(nats, namespaceOf(this.cluster), me);
          await this.#takeTurn(new Journals(nats, this.cluster, me), members, ready);
          complaint = "";
        } catch (error) {
          if (signal.aborted) break;
          if (!hasStarted && (!isPassing(error) || performance.now() > deadline)) throw advised(error);
          if (complaint !== messageOf(error)) this.logger.warn({ error: messageOf(error) }, "The cluster is not ready");
          complaint = messageOf(error);
          await this.#openRelay().catch(() => {});
          await sleep(retryMs);
        }
      }
    } finally {
      members?.leave();
      await Promise.all([this.#closeRelay(), nats?.close()]);
      this.#log.flush();
    }
  }

  /** Stands by, and then leads until the lease is lost or the broker closes. */
  async #takeTurn(journals: Journals, members: Members, ready: () => void): Promise<void> {
    const { signal } = this.#closing;
    await journals.create();
    let followed: string | undefined;
    await journals.lease.acquire((leader) => {
      this.#relay?.follow(leader?.url);
      if (!leader || leader.id === followed) return;
      followed = leader.id;
      this.logger.info({ leader: leader.name, url: leader.url, pid: process.pid }, "Standing by");
      ready();
    }, signal);
    const store = await JetStreamStore.open(journals);
    await refuseHalfMigrated(store);
    const overseer = new Overseer(journals, store.homes, members);
    const plan = { ...this.#plan, address: { ...this.first.address, port: this.#port } };
    const service = await Service.start(this.source, plan, {
      store,
      cluster: overseer,
      beforeListening: async (broker) => {
        overseer.start(broker, this.name);
        await this.#closeRelay();
      },
    }).catch((error: unknown) => {
      overseer.stop();
      throw error;
    });
    this.#service = service;
    ready();
    await Promise.race([journals.lease.lost, sleepUntilAborted(signal)]);
    if (!signal.aborted) this.logger.warn({}, "Another broker has taken the lead");
    this.#service = undefined;
    overseer.stop();
    await service.close();
  }

  #identity(): Holder {
    const { address, tls } = this.first;
    const host = address.host === "0.0.0.0" || address.host === "::" ? hostname() : address.host;
    const url = this.cluster.advertise ?? `${tls ? "https" : "http"}://${formatAddress({ host, port: this.#port })}`;
    return { id: randomUUID(), name: this.name, url, leaseMs: parseDuration(this.cluster.lease ?? "4s") };
  }

  async #openRelay(): Promise<void> {
    if (this.#relay) return;
    const address = { ...this.first.address, port: this.#port };
    const relay = new Relay(this.#plan.tls);
    this.#port = await relay.listen(address).catch((error: NodeJS.ErrnoException) => {
      throw bindError(error, "TCP", address);
    });
    this.#relay = relay;
    this.url = localUrl(this.first, this.#port);
  }

  async #closeRelay(): Promise<void> {
    await this.#relay?.close();
    this.#relay = undefined;
  }
}

function sleepUntilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));
}

function advised(error: unknown): unknown {
  if (!(error instanceof NatsError) || error.message.includes("store.jetstream")) return error;
  const advice = "Check that JetStream is on, and that as many servers are up as store.jetstream.replicas (default 3)";
  return new TocsinError("unavailable", `${error.message}. ${advice}.`);
}
