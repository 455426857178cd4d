import { cpuSeconds, now } from "./harness/machine.js";
import { delayFigures, figure } from "./harness/report.js";

export const summary = "from the publisher's call, through fsync, to the consumer, at 1,000 events/s";

export async function run(rig) {
  const broker = await rig.broker();
  await broker.subscribe("all", { channel: "bench" });
  const [publisher, consumer] = await Promise.all([rig.client(broker), rig.consumer(broker, "all")]);
  async function pass(count) {
    await publisher.run("pace", { channel: "bench", count, perSecond: 1000 });
    return (await consumer.run("received", { stamped: count })).delays;
  }

  await pass(rig.size(3000, 100));
  const before = { cpu: cpuSeconds(broker.pid), at: now() };
  const delays = await pass(rig.size(20_000, 1000));
  const busy = ((cpuSeconds(broker.pid) - before.cpu) * 1000) / (now() - before.at);
  return [...delayFigures("delay", delays), figure("broker CPU", "% of a core", [busy * 100])];
}
