import { setTimeout as sleep } from "node:timers/promises";
import { now } from "./harness/machine.js";
import { isRecentNats, natsVersion } from "./harness/peers.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";
import { backlogged, mosquitto, nats } from "./harness/rivals.js";
import { Shaper } from "./harness/shaper.js";

export const summary = "a backlog of varied events drains over 32 kB/s, beside NATS leaf nodes and a Mosquitto bridge";

async function tocsin(rig, count) {
  const [hq, site] = await Promise.all(["hq", "site"].map((name) => rig.broker({ args: ["--name", name] })));
  const shaper = await Shaper.to(Number(new URL(hq.url).port));
  await hq.request("PUT", "/v1/channels/bench", {});
  await site.request("PUT", "/v1/links/up", { url: shaper.url, export: ["bench"] });
  await (await rig.client(site)).run("flood", { channel: "bench", count });
  return { shaper, forwarded: async () => (await hq.request("GET", "/v1/channels/bench")).status.events };
}

/** Timed from one arrival to another, since some come in large lumps. */
async function drain(rig, { shaper, forwarded }) {
  async function nextArrival() {
    const before = await forwarded();
    const events = await until("events to cross", async () => ((await forwarded()) > before ? forwarded() : 0), 20);
    return { events, at: now() };
  }
  shaper.mend();
  await nextArrival();
  await sleep(rig.size(2000, 0));
  const first = await nextArrival();
  await sleep(rig.size(15_000, 1000));
  const last = await nextArrival();
  shaper.close();
  return (1000 * (last.events - first.events)) / (last.at - first.at);
}

export async function run(rig) {
  const count = rig.size(40_000, 10_000);
  const [name, compresses] = [`NATS ${natsVersion()}`, isRecentNats()];
  const pairs = {
    Tocsin: await tocsin(rig, count),
    Mosquitto: await backlogged(rig, mosquitto, count),
    [name]: await backlogged(rig, () => nats(rig, compresses && "off"), count),
    ...(compresses && { [`${name}, s2_best`]: await backlogged(rig, () => nats(rig, "s2_best"), count) }),
  };
  const rates = await Promise.all(Object.values(pairs).map((pair) => drain(rig, pair)));
  const [own, bridge, leaf, compressed] = rates;
  return [
    ...Object.keys(pairs).map((row, at) => figure("drained", "events/s", [rates[at]], { row })),
    figure("to the best peer that does not compress", "times", [own / Math.max(bridge, leaf)], {
      target: { atLeast: 5 },
      note: compresses ? undefined : "No peer here compresses. That needs nats-server 2.10 or later.",
    }),
    ...(compresses ? [figure("to the peer that does", "times", [own / compressed], { target: { atLeast: 1 } })] : []),
  ];
}
