import assert from "node:assert/strict";
import { cpuSeconds, now, peakMegabytes } from "./harness/machine.js";
import { figure, percentile } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "many filtered subscriptions on one channel, each with a consumer; every event matches one";

async function measure(rig, devices, count) {
  const broker = await rig.broker();
  const names = Array.from({ length: devices }, (_, device) => `device-${device}`);
  const unmade = names.values();
  const began = now();
  async function make() {
    for (const name of unmade) await broker.subscribe(name, { channel: "bench", filter: `subject = '${name}'` });
  }
  await Promise.all(Array.from({ length: 64 }, make));
  const making = (now() - began) / 1000;

  const [publisher, consumer] = await Promise.all([rig.client(broker), rig.client(broker)]);
  await consumer.run("consume", { subscriptions: names });
  await until("the consumers to attach", async () => (await broker.statusOf(names.at(-1))).consumers > 0, 100);
  // Each consumer asks for its subscription's spec, which is no part of the work that is timed.
  let cpuBefore = 0;
  async function isAtRest() {
    const earlier = cpuBefore;
    cpuBefore = cpuSeconds(broker.pid);
    return cpuBefore - earlier < 0.05;
  }
  await until("the broker to rest", isAtRest, 500);
  const [{ started }, { ended, events }] = await Promise.all([
    publisher.run("flood", { channel: "bench", count, devices }),
    consumer.run("received", { events: count }),
  ]);
  assert.equal(events, count);
  const cpu = ((cpuSeconds(broker.pid) - cpuBefore) / count) * 1e6;
  return { making, rate: (count / (ended - started)) * 1000, cpu, memory: peakMegabytes(broker.pid) };
}

export async function run(rig) {
  const [figures, rates] = [[], []];
  for (const devices of [1, rig.size(10_000, 200)]) {
    const runs = await rig.repeat(2, () => measure(rig, devices, rig.size(devices > 1 ? 100_000 : 400_000, 5000)));
    const of = (key) => runs.map((each) => each[key]);
    const many = `${devices.toLocaleString("en-US")} subscription${devices > 1 ? "s" : ""}`;
    rates.push(percentile(of("rate"), 0.5));
    figures.push(
      figure(many, "events/s", of("rate")),
      figure(`${many}, broker CPU`, "s per million", of("cpu")),
      figure(`${many}, broker peak memory`, "MB", of("memory")),
      figure(`${many}, making them`, "s", of("making")),
    );
  }
  return [
    ...figures,
    figure("speed with many, to that with one", "times", [rates[1] / rates[0]], { target: { atLeast: 0.5 } }),
  ];
}
