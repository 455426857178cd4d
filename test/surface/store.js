// A small store, and a backup of it, as one version left them. Their key is a test's, and guards nothing.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { eventually } from "../support/eventually.js";
import { serve, tocsin } from "../support/serve.js";

export const stores = new URL("stores/", import.meta.url);

/** Nothing in the store may end with time. */
export const config = { retention: { age: "36500d" } };

const resources = {
  "channels/network": { types: "warn" },
  "subscriptions/tickets": { channel: "network", ackWait: "1h" },
  "subscriptions/three": { channel: "network", limit: { count: 3 } },
  "subscriptions/pager": { channel: "network", filter: "type = 'fan.failed'", maxAttempts: 1 },
  "channels/tocsin.dead.pager": config,
  "rules/no-debug": { filter: "severitynumber < 9", drop: true },
  "types/link.down": { schema: { type: "object", required: ["port"] }, version: 2 },
  "silences/lab": { key: "lab/fan", until: "2200-01-01T00:00:00Z" },
  "inhibitions/site": { source: "type = 'site.down'", target: "type = 'link.down'" },
  "roles/noc": { allow: [{ actions: ["query"], channels: ["*"] }] },
  "sessions/drill": { channel: "network", from: "2020-01-01T00:00:00Z" },
  "sequences/jobs": {
    channel: "jobs",
    first: "type = 'a'",
    followedBy: "type = 'b'",
    within: "1h",
    emit: { type: "c" },
  },
  "knowledge/limits": { value: { most: 30 } },
  "obligations/save": { channel: "grid", do: [{ mode: { item: "power", to: "saving" } }] },
  "entities/backup": { every: "1d", grace: "36500d" },
};

function callerOf(broker) {
  return async (method, path, body) => {
    const answer = await broker.request(method, `/v1/${path}`, body);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.text}`);
    return answer.body;
  };
}

async function fill(hq) {
  const call = callerOf(hq);
  for (const [path, spec] of Object.entries(resources)) await call("PUT", path, spec);
  const publish = (events) => call("POST", "channels/network/events", events);
  await publish(Array.from({ length: 20 }, (_, n) => ({ type: "reading", id: `r${n}`, source: "/r1", data: { n } })));
  await publish('{"type":"counter","id":"big","subject":"r1","data":{"octets":9007199254740993}}');
  await publish({ type: "link.down", id: "down", severitynumber: 21, alarmkey: "r1/eth0", data: { port: 7 } });
  await publish({ type: "fan.failed", id: "fan", severitynumber: 17, alarmkey: "lab/fan" });
  await call("POST", "channels/grid/events", { type: "mains.lost" });
  await call("POST", "alarms/r1%2Feth0/ack", { comment: "On my way" });
  // `tickets` takes both alarms and then two readings, so what it has done is not one range.
  const takes = [
    ["tickets", 4, "ack"],
    ["three", 2, "ack"],
    ["pager", 1, "nack"],
  ];
  for (const [name, count, verdict] of takes) {
    for (let taken = 0; taken < count; taken++) {
      const { items } = await call("POST", `subscriptions/${name}/pull`, { max: 1, wait: "30s" });
      await call("POST", `subscriptions/${name}/${verdict}`, { receipts: [items[0].receipt] });
    }
  }
  const oslo = await serve({ name: "oslo", links: { up: { url: hq.url, export: ["plant"] } } });
  await callerOf(oslo)("POST", "channels/plant/events", { type: "pump.started", id: "pump" });
  await eventually(async () => (await call("GET", "channels/plant/events")).items[0].event);
  await oslo.stop();
}

/** What a user can see of the store. It spends what `tickets` and `three` owe. */
export async function observe(broker, paths = Object.keys(resources)) {
  const call = callerOf(broker);
  const specs = {};
  for (const path of paths) specs[path] = (await call("GET", path)).spec;
  const records = async (channel) =>
    (await call("GET", `channels/${channel}/events`)).items.map(
      ({ position, received, origin, event }) =>
        `${position} ${received} ${origin.broker} ${origin.epoch} ${origin.seq} ${event.type} ${event.id}`,
    );
  const owed = async (name) => {
    const ids = [];
    for (let wait = "30s"; ; wait = "1s") {
      const { items } = await call("POST", `subscriptions/${name}/pull`, { wait });
      if (items.length === 0) return ids.join(" ");
      ids.push(...items.map(({ event }) => event.id));
    }
  };
  const alarm = async (key) => {
    const { state, count, silencedBy, acknowledged } = await call("GET", `alarms/${key}`);
    return [state, count, ...(silencedBy ?? []), acknowledged?.comment ?? ""].join(" ").trim();
  };
  return {
    name: (await call("GET", "info")).name,
    key: (await call("GET", "whoami")).broker.key,
    specs,
    records: [...(await records("network")), ...(await records("plant"))],
    bySite: (await call("POST", "query", { channel: "*", groupBy: ["tocsin.site"] })).items.map(
      ({ key, count }) => `${key} ${count}`,
    ),
    exact: /"octets":(\d+)/.exec((await broker.request("GET", "/v1/channels/network/last/r1")).text)[1],
    repeats: (await call("POST", "channels/network/events", { type: "reading", id: "r3", source: "/r1" })).duplicates,
    alarms: [await alarm("r1/eth0"), await alarm("lab/fan")],
    dead: (await call("GET", "subscriptions/pager/dead")).items.map(({ event }) => event.id),
    site: (await call("GET", "links/oslo")).name,
    mode: (await call("GET", "agent")).modes,
    owed: [await owed("tickets"), await owed("three")],
  };
}

export async function writeStore(folder) {
  const hq = await serve(config, { args: ["--name", "hq"] });
  await fill(hq);
  const backup = join(hq.directory, "backup");
  const { code, stderr } = await tocsin(["backup", backup, "--url", hq.url]);
  if (code !== 0) throw new Error(stderr);
  await hq.stop();
  const files = { "tocsin.db.gz": join(hq.dataPath, "tocsin.db"), "backup.gz": backup };
  const packed = Object.entries(files).map(([name, path]) => [name, gzipSync(readFileSync(path))]);
  await hq.start();
  const seen = await observe(hq);
  await hq.stop();
  mkdirSync(folder, { recursive: true });
  for (const [name, bytes] of packed) writeFileSync(new URL(name, folder), bytes);
  writeFileSync(new URL("seen.json", folder), `${JSON.stringify(seen, null, 2)}\n`);
}
