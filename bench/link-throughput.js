import { cpuSeconds, now } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "events forwarded over one link, until the gateway has stored them all";

export async function run(rig) {
  const count = rig.size(400_000, 20_000);
  const runs = await rig.repeat(3, async () => {
    const [hq, site] = await Promise.all(["hq", "site"].map((name) => rig.broker({ args: ["--name", name] })));
    const publisher = await rig.client(site);
    const stored = (events) =>
      until("the events", async () => (await hq.request("GET", "/v1/channels/bench")).status.events >= events, 25);
    await hq.request("PUT", "/v1/channels/bench", {});
    await publisher.run("flood", { channel: "bench", count });
    const [cpu, began] = [[site, hq].map(({ pid }) => cpuSeconds(pid)), now()];
    await site.request("PUT", "/v1/links/up", { url: hq.url, export: ["bench"], from: "earliest" });
    await stored(count);
    const backlog = (1000 * count) / (now() - began);
    const [siteCpu, hqCpu] = [site, hq].map(({ pid }, at) => (1e6 * (cpuSeconds(pid) - cpu[at])) / count);
    const { started } = await publisher.run("flood", { channel: "bench", count });
    await stored(2 * count);
    return { backlog, live: (1000 * count) / (now() - started), siteCpu, hqCpu };
  });
  const of = (key) => runs.map((each) => each[key]);
  return [
    figure("from a backlog", "events/s", of("backlog"), { target: { atLeast: 50_000 } }),
    figure("while they are published", "events/s", of("live")),
    figure("site CPU, from a backlog", "µs/event", of("siteCpu")),
    figure("gateway CPU, from a backlog", "µs/event", of("hqCpu")),
  ];
}
