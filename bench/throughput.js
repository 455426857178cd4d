import assert from "node:assert/strict";
import { meanEventBytes } from "./harness/events.js";
import { cpuSeconds, peakMegabytes } from "./harness/machine.js";
import { figure } from "./harness/report.js";

export const summary = `events of about ${meanEventBytes()} bytes, from the SDK through fsync to a consumer that acknowledges`;

async function measure(rig, count, perCall) {
  const broker = await rig.broker();
  await broker.subscribe("all", { channel: "bench" });
  const [publisher, consumer] = await Promise.all([rig.client(broker), rig.consumer(broker, "all")]);
  const cpuBefore = cpuSeconds(broker.pid);
  const [{ started }, { ended, events }] = await Promise.all([
    publisher.run("flood", { channel: "bench", count, perCall }),
    consumer.run("received", { events: count }),
  ]);
  const cpu = ((cpuSeconds(broker.pid) - cpuBefore) / count) * 1e6;
  assert.equal(events, count);
  assert.equal((await broker.statusOf("all")).backlog, 0);
  return { rate: (count / (ended - started)) * 1000, cpu, memory: peakMegabytes(broker.pid) };
}

export async function run(rig) {
  const count = rig.size(600_000, 20_000);
  const figures = [];
  for (const [style, perCall] of Object.entries({ "one event a call": 1, "500 events a call": 500 })) {
    const runs = await rig.repeat(3, () => measure(rig, count, perCall));
    const of = (key) => runs.map((each) => each[key]);
    figures.push(
      figure(style, "events/s", of("rate"), { target: { atLeast: 100_000 } }),
      figure(`${style}, broker CPU`, "s per million", of("cpu")),
      figure(`${style}, broker peak memory`, "MB", of("memory")),
    );
  }
  return figures;
}
