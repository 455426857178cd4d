import { peakMegabytes } from "./harness/machine.js";
import { figure, percentile } from "./harness/report.js";

export const summary = "alarms that share their publisher, connection and consumer with a storm at full speed";

export async function run(rig) {
  const count = rig.size(500, 20);
  const broker = await rig.broker();
  await broker.subscribe("all", { channel: "bench" });
  const [publisher, consumer] = await Promise.all([rig.client(broker), rig.consumer(broker, "all")]);

  const storm = publisher.run("flood", { channel: "bench" });
  await consumer.run("received", { events: rig.size(100_000, 5000) });
  await publisher.run("pace", { channel: "bench", count, perSecond: 50, alarms: true });
  const { delays } = await consumer.run("received", { stamped: count });
  await publisher.run("endFlood");
  const { started, ended, sent } = await storm;
  return [
    figure("alarm, median", "ms", delays),
    figure("alarm, 99th percentile", "ms", [percentile(delays, 0.99)], { target: { under: 20 } }),
    figure("the storm", "events/s", [(sent / (ended - started)) * 1000]),
    figure("broker peak memory", "MB", [peakMegabytes(broker.pid)]),
  ];
}
