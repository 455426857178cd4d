import { join } from "node:path";
import { type Client, connect } from "../../client/index.js";
import { severity } from "../../protocol/event.js";
import type { LinkSpec } from "../../protocol/resources/link.js";
import { type BrokerOptions, startBroker } from "../../server/index.js";
import { type Cable, layCable } from "./cable.js";
import { type Arrivals, startReceiver } from "./receiver.js";

/** Four real brokers: oslo and rig dial hq, and depot dials oslo. */
export interface Sites extends Record<"hq" | "oslo" | "depot" | "rig", Client> {
  /** The thin line from rig. */
  readonly cable: Cable;
  /** What the webhooks have been sent. */
  readonly received: readonly Arrivals[];
}

const modest = { reliability: 0.9, rate: "1/s", size: "64B" };

const webhook = (url: string): Record<string, unknown> => ({ webhook: { url } });

/** They last as long as the process. */
export async function startSites(data: string, listen: string): Promise<Sites> {
  const receiver = await startReceiver();
  const [tickets, pager, archive] = [
    receiver.endpoint("tickets"),
    receiver.endpoint("pager"),
    receiver.endpoint("archive"),
  ];
  async function start(name: string, options: BrokerOptions & { links?: Record<string, LinkSpec> }): Promise<Client> {
    const broker = await startBroker({
      name,
      data: join(data, name),
      listen: "127.0.0.1:0",
      log: { level: "error" },
      ...options,
    });
    return connect(broker.url);
  }
  const quick = { heartbeat: "1s", holdDown: "3s" };
  const dialling = (url: string, more?: LinkSpec) => ({
    links: { up: { url, export: ["*", "tocsin.entities"], ...quick, ...more } },
  });

  const hq = await start("hq", {
    listen,
    links: { sites: { accept: { ...quick, import: ["*", "tocsin.entities"] } } },
    items: { operation: { modes: ["drilling", "idle"] } },
    contracts: {
      wellhead: { when: "operation = drilling", suppliers: ["rig"], latency: "3s", ...modest },
      payments: { suppliers: ["oslo"], latency: "1s", ...modest },
    },
    roles: {
      noc: { rank: 10, allow: [{ actions: ["subscribe", "query", "manage"], channels: ["*", "tocsin.*"] }] },
      plant: { allow: [{ actions: ["subscribe", "query"], channels: ["plant"], filter: "source = '/rig'" }] },
    },
  });
  const subscriptions = {
    tickets: {
      channel: "network",
      lanes: [
        { name: "alarms", filter: `severitynumber >= ${severity.error}` },
        { name: "rest", rate: "25/s" },
      ],
      sink: webhook(tickets.url),
    },
    pager: { channel: "tocsin.alarms", filter: `severitynumber >= ${severity.critical}`, sink: webhook(pager.url) },
    archive: { channel: "plant", sink: webhook(archive.url) },
    // The receiver has no such endpoint, so these become dead letters.
    billing: {
      channel: "network",
      filter: "type = 'power.lost'",
      maxAttempts: 1,
      sink: webhook(`${tickets.url}-billing`),
    },
  };
  for (const [name, spec] of Object.entries(subscriptions)) await hq.put("subscriptions", name, spec);

  const cable = await layCable(hq.url);
  const oslo = await start("oslo", dialling(hq.url));
  const depot = await start("depot", dialling(oslo.url));
  const rig = await start("rig", dialling(cable.url, { bandwidth: "16kbit/s" }));
  return { hq, oslo, depot, rig, cable, received: [tickets, pager, archive].map(({ arrivals }) => arrivals) };
}
