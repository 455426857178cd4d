import assert from "node:assert/strict";
import { meanEventBytes } from "./harness/events.js";
import { bytesWritten, now } from "./harness/machine.js";
import { figure } from "./harness/report.js";

export const summary = "what a quiet site writes to its disk, at 10 events/s with a consumer that acknowledges";

const perSecond = 10;

export async function run(rig) {
  const broker = await rig.broker();
  await broker.subscribe("all", { channel: "bench" });
  const [publisher, consumer] = await Promise.all([rig.client(broker), rig.consumer(broker, "all")]);
  async function pass(count) {
    await publisher.run("pace", { channel: "bench", count, perSecond });
    await consumer.run("received", { events: count });
  }

  // Making the channel and its tables happens once, not every day.
  await pass(rig.size(50, 3));
  const count = rig.size(60, 2) * perSecond;
  const before = { bytes: bytesWritten(broker.pid), at: now() };
  await pass(count);
  const perEvent = (bytesWritten(broker.pid) - before.bytes) / count;
  assert.ok(perEvent > 0, "This file system does not count writes. Set TMPDIR to a directory on a disk.");
  const note = `Extrapolated from ${count} events in ${Math.round((now() - before.at) / 1000)} s. The file system's journal is not counted.`;
  return [
    figure(`written for an event of ${meanEventBytes()} bytes`, "bytes", [perEvent]),
    figure("written in a day", "GB", [(perEvent * perSecond * 86_400) / 1e9], { note }),
  ];
}
