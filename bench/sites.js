import { setTimeout as sleep } from "node:timers/promises";
import { cpuSeconds, now, peakMegabytes } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "1,000 sites linked to one gateway, each sending to a channel of its own";

export async function run(rig) {
  const [count, each, token] = [rig.size(1000, 50), 200, "for-sites"];
  const hq = await rig.broker({ args: ["--name", "hq"] });
  await hq.request("PUT", "/v1/links/sites", { accept: { token, map: "site.{site}.*", export: ["orders"] } });
  const sites = await rig.client(hq, new URL("harness/site-jobs.js", import.meta.url));
  const all = (what, test) =>
    until(what, async () => (await hq.request("GET", "/v1/network")).sites.filter(test).length === count, 500);
  await sites.run("start", { count, token });
  await all("the sites", ({ state }) => state === "up");

  const before = { cpu: cpuSeconds(hq.pid), at: now() };
  await sleep(rig.size(10_000, 1000));
  const busy = (100_000 * (cpuSeconds(hq.pid) - before.cpu)) / (now() - before.at);
  const idle = peakMegabytes(hq.pid);
  await sites.run("publish", { each });
  await hq.request("POST", "/v1/channels/orders/events", { type: "order" });
  const stored = async () =>
    (await hq.request("GET", "/v1/channels")).items.filter(
      ({ name, status }) => name.startsWith("site.") && status.events === each,
    );
  await until("the events", async () => (await stored()).length === count, 500);
  await all("the order", ({ state, waiting }) => state === "up" && waiting === 0);
  return [
    figure("gateway memory, connected", "MB", [idle]),
    figure(`gateway memory, after ${each} events from each`, "MB", [peakMegabytes(hq.pid)], {
      target: { under: 1000 },
    }),
    figure("gateway CPU, idle", "% of a core", [busy]),
  ];
}
