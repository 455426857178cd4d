import { setTimeout as sleep } from "node:timers/promises";
import { peakMegabytes, residentMegabytes } from "./harness/machine.js";
import { figure } from "./harness/report.js";

export const summary = "an empty broker: how long it takes to start, and its memory";

export async function run(rig) {
  const runs = await rig.repeat(5, async () => {
    const { pid, startMs } = await rig.broker();
    return { startMs, memory: peakMegabytes(pid) };
  });
  const { pid } = await rig.broker();
  await sleep(rig.size(15_000, 100));
  const of = (key) => runs.map((each) => each[key]);
  return [
    figure("start, until ready", "ms", of("startMs")),
    figure("peak memory", "MB", of("memory")),
    figure("memory after 15 s", "MB", [residentMegabytes(pid)]),
  ];
}
