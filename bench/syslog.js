import assert from "node:assert/strict";
import { cpuSeconds, now, peakMegabytes } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "syslog lines in three dialects over one TCP connection, parsed and synced to disk";

async function measure(rig, count) {
  const broker = await rig.broker();
  const { status } = await broker.request("PUT", "/v1/inputs/bench", {
    channel: "bench",
    syslog: { tcp: "127.0.0.1:0" },
  });
  const sender = await rig.client(broker, new URL("harness/input-jobs.js", import.meta.url));
  const cpuBefore = cpuSeconds(broker.pid);
  const { started } = await sender.run("sendSyslog", { port: Number(status.listening.tcp.split(":")[1]), count });
  const counts = async () => (await broker.request("GET", "/v1/inputs/bench")).status.counts;
  await until("every line to be stored", async () => (await counts()).accepted >= count, 20);
  const rate = (1000 * count) / (now() - started);
  assert.deepEqual(await counts(), { accepted: count });
  return { rate, cpu: (1e6 * (cpuSeconds(broker.pid) - cpuBefore)) / count, memory: peakMegabytes(broker.pid) };
}

export async function run(rig) {
  const runs = await rig.repeat(3, () => measure(rig, rig.size(1_000_000, 20_000)));
  const all = (key) => runs.map((each) => each[key]);
  return [
    figure("lines to disk", "lines/s", all("rate"), { target: { atLeast: 100_000 } }),
    figure("broker CPU", "µs/line", all("cpu")),
    figure("peak memory", "MB", all("memory")),
  ];
}
