import { setTimeout as sleep } from "node:timers/promises";
import { peakMegabytes } from "./harness/machine.js";
import { figure } from "./harness/report.js";

export const summary = "an empty broker: how long it takes to start, and its memory";

export async function run(rig) {
  const runs = await rig.repeat(5, async () => {
    const { pid, startMs } = await rig.broker();
    await sleep(500);
    return { startMs, memory: peakMegabytes(pid) };
  });
  const of = (key) => runs.map((each) => each[key]);
  return [figure("start, until ready", "ms", of("startMs")), figure("peak memory", "MB", of("memory"))];
}
