import assert from "node:assert/strict";
import { peakMegabytes } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { backlogOf, restart, slow } from "./harness/slow-lane.js";

export const summary = "memory, restarts and alarms as a backlog grows from 1 to 10 million events";

/** Adds to the backlog, and measures a broker that has taken it, and then one that has crashed with it. */
async function grow(rig, running, count, size) {
  let broker = running;
  const [publisher, consumer] = await Promise.all([rig.client(broker), rig.consumer(broker, "tickets")]);
  // The slow lane keeps delivering meanwhile, so it is given more than it will take.
  await publisher.run("flood", { channel: "bench", count: count + 2000 });
  const alarms = rig.size(400, 20);
  await publisher.run("pace", { channel: "bench", count: alarms, perSecond: 100, alarms: true });
  const { delays } = await consumer.run("received", { stamped: alarms });
  const memory = peakMegabytes(broker.pid);
  assert.ok((await backlogOf(broker)) >= size, "The backlog was smaller than stated.");
  await Promise.all([publisher.stop(), consumer.stop()]);
  const restarts = [];
  while (restarts.length < rig.size(3, 1)) {
    restarts.push(await restart(rig, broker, "SIGKILL"));
    broker = restarts.at(-1).broker;
  }
  const row = `${size.toLocaleString("en-US")} events`;
  const figures = [
    figure("peak memory", "MB", [memory], { row }),
    figure(
      "restart, until an alarm is through",
      "s",
      restarts.map(({ working }) => working),
      { row },
    ),
    figure("alarm", "ms", delays, { row }),
  ];
  return { broker, figures };
}

export async function run(rig) {
  const size = rig.size(1_000_000, 3000);
  const broker = await rig.broker();
  await broker.subscribe("tickets", slow);
  const small = await grow(rig, broker, size, size);
  const large = await grow(rig, small.broker, 9 * size, 10 * size);
  const growth = small.figures.map(({ name, value }, at) =>
    figure(`${name}, growth`, "%", [100 * (large.figures[at].value / value - 1)], { target: { under: 20 } }),
  );
  return [...small.figures, ...large.figures, ...growth];
}
