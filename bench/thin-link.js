import { setTimeout as sleep } from "node:timers/promises";
import { backlogEvents, badLinks, drive } from "./harness/bad-links.js";
import { alarmEvent, meanEventBytes } from "./harness/events.js";
import { now } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";
import { Shaper } from "./harness/shaper.js";

export const summary = "alarms while 100,000 events drain over 32 kB/s, and over a satellite; an idle link's cost";

const target = { under: 500 };
/** Bytes that were sent before a drop in the rate could be known stand in the link's queue for about this long. */
const afterDropMs = 3000;
const monthSeconds = 30 * 86_400;
/** The TCP/IP headers of a segment, and of half an acknowledgement. */
const headerBytes = 78;

async function linked(rig, spec) {
  const [hq, site] = await Promise.all(["hq", "site"].map((name) => rig.broker({ args: ["--name", name] })));
  const shaper = await Shaper.to(Number(new URL(hq.url).port));
  await site.request("PUT", "/v1/links/up", { url: shaper.url, export: ["bench"], ...spec });
  const status = async (broker, name) => (await broker.request("GET", `/v1/links/${name}`)).status;
  return { hq, site, shaper, atSite: () => status(site, "up"), atHq: () => status(hq, "site") };
}

async function drain(rig, name, { hq, site, shaper, atSite, atHq }) {
  const send = (id) => site.request("POST", "/v1/channels/bench/events", { ...alarmEvent(), id });
  const arrived = new Map();
  await send("queued");
  await hq.subscribe("alarms", { channel: "bench", filter: "severitynumber >= 21", ackWait: "1h" });
  let isDone = false;
  const listening = (async () => {
    while (!isDone) {
      const { items } = await hq.request("POST", "/v1/subscriptions/alarms/pull", { wait: "1s" });
      for (const { event } of items) arrived.set(event.id, now());
    }
  })();
  shaper.delay = badLinks[name].delay;
  shaper.mend();
  const { since } = await until("the link", async () => ((await atSite()).state === "up" ? atSite() : undefined), 20);
  const upAt = now() - (Date.now() - Date.parse(since));
  const [up] = shaper.directions;
  const before = up.capacity;
  const { sent, drops, excess } = await drive(shaper, badLinks[name], send, rig.size(1, 0.1));
  const capacity = up.capacity - before;
  const { received } = await atHq();
  await until("the alarms", () => arrived.size > sent.size);
  isDone = true;
  await listening;
  shaper.close();
  if (received.duplicates > 0) throw new Error(`${received.duplicates} events were sent twice.`);

  const delays = (isAfterDrop) =>
    [...sent]
      .filter(([, at]) => drops.some((drop) => at >= drop && at < drop + afterDropMs) === isAfterDrop)
      .map(([id, at]) => excess(at, arrived.get(id)));
  const worst = (what, samples) => figure(`${name}: ${what}, worst`, "ms", [Math.max(...samples)], { target });
  return [
    figure(`${name}: alarm queued in the outage`, "ms", [excess(upAt, arrived.get("queued"))], { target }),
    figure(`${name}: alarm mid-drain`, "ms", delays(false)),
    worst("alarm mid-drain", delays(false)),
    ...(delays(true).length > 0 ? [worst("alarm within 3 s of the drop", delays(true))] : []),
    figure(`${name}: link used by first-time payload`, "%", [(100 * received.bytes) / capacity], {
      target: { atLeast: 90 },
    }),
    figure(`${name}: the same as uncompressed JSON`, "%", [(100 * received.events * meanEventBytes()) / capacity]),
  ];
}

async function idle(rig, { shaper, atSite }) {
  const counted = () => shaper.directions.reduce((sum, { bytes, writes }) => sum + bytes + headerBytes * writes, 0);
  shaper.mend();
  await until("the link", async () => (await atSite()).state === "up", 100);
  await sleep(2500);
  const [before, beats] = [counted(), rig.size(6, 1)];
  await sleep(5000 * beats);
  const perBeat = (counted() - before) / beats;
  shaper.close();
  const month = (heartbeatSeconds) => [(perBeat * monthSeconds) / heartbeatSeconds / 1e6];
  return [
    figure("idle link, default heartbeat of 5s", "MB a month", month(5)),
    figure("idle link, heartbeat of 5m", "MB a month", month(300), {
      note: "From the cost of one beat. TCP/IP is estimated, and TLS left out.",
    }),
  ];
}

export async function run(rig) {
  const [thin, satellite, quiet] = [await linked(rig), await linked(rig), await linked(rig)];
  for (const { site } of [thin, satellite]) {
    const publisher = await rig.client(site);
    await publisher.run("flood", { channel: "bench", count: rig.size(backlogEvents, 10_000) });
    await publisher.stop();
  }
  return (await Promise.all([drain(rig, "thin", thin), drain(rig, "satellite", satellite), idle(rig, quiet)])).flat();
}
