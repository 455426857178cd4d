import assert from "node:assert/strict";
import { now, peakMegabytes } from "./harness/machine.js";
import { delayFigures, figure } from "./harness/report.js";
import { until } from "./harness/rig.js";
import { alarms, backlogOf, restart, slow } from "./harness/slow-lane.js";

export const summary = "alarms, memory and restarts while a slow subscriber is owed a large backlog";

export async function run(rig) {
  const backlog = rig.size(1_000_000, 20_000);
  // The slow lane keeps delivering meanwhile, so it is given more than it will take.
  const count = backlog + 2000;
  const alarmCount = rig.size(500, 20);
  const size = backlog.toLocaleString("en-US");

  let broker = await rig.broker();
  await broker.subscribe("tickets", slow);
  const [publisher, consumer] = await Promise.all([rig.client(broker), rig.consumer(broker, "tickets")]);
  await publisher.run("flood", { channel: "bench", count });
  await publisher.run("pace", { channel: "bench", count: alarmCount, perSecond: 50, alarms: true });
  const { delays } = await consumer.run("received", { stamped: alarmCount });
  assert.ok((await backlogOf(broker)) >= backlog, "The backlog was smaller than stated.");
  const figures = [
    ...delayFigures(`alarm behind ${size} events`, delays, { target: { under: 10 } }),
    figure("peak memory, taking and holding them", "MB", [peakMegabytes(broker.pid)], { target: { under: 250 } }),
  ];
  await Promise.all([publisher.stop(), consumer.stop()]);

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    const restarts = [];
    while (restarts.length < rig.times(5)) {
      restarts.push(await restart(rig, broker, signal));
      broker = restarts.at(-1).broker;
    }
    const of = (key) => restarts.map((each) => each[key]);
    figures.push(
      figure(`restart after ${signal}, until ready`, "s", of("ready"), { target: { under: 2 } }),
      figure(`restart after ${signal}, until an alarm is through`, "s", of("working")),
    );
  }

  const owed = await backlogOf(broker);
  assert.ok(owed >= backlog, "The restarts lost events.");
  const drainer = await rig.consumer(broker, "tickets");
  const started = now();
  await broker.subscribe("tickets", { ...slow, lanes: [alarms, { name: "rest" }] });
  await until("the backlog to drain", async () => (await backlogOf(broker)) === 0, 50);
  const rate = (owed / (now() - started)) * 1000;
  await drainer.run("received", { events: backlog });
  return [
    ...figures,
    figure("draining them from disk", "events/s", [rate]),
    figure("peak memory, draining them", "MB", [peakMegabytes(broker.pid)], { target: { under: 250 } }),
  ];
}
