import assert from "node:assert/strict";
import { createInbox } from "@nats-io/transport-node";
import { natsCluster } from "../test/cluster/nats.js";
import { routineEvent } from "./harness/events.js";
import { now } from "./harness/machine.js";
import { delayFigures, figure } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "a broker on five nats-servers, which do not sync: speed, delay by depth, and failover";

/** One event to a message, with a plain publish and a reply subject, which is quicker than JetStream's own client. */
async function direct(nats, count) {
  await nats.change("STREAM.CREATE.direct", { name: "direct", num_replicas: 3 });
  const { connection } = nats;
  const [reply, deliver] = [createInbox(), createInbox()];
  const config = { durable_name: "all", deliver_subject: deliver, ack_policy: "explicit", max_ack_pending: 20_000 };
  await nats.change("CONSUMER.DURABLE.CREATE.direct.all", { stream_name: "direct", config });
  let [sent, received] = [0, 0];
  const send = () => sent++ < count && connection.publish("direct", JSON.stringify(routineEvent()), { reply });
  connection.subscribe(reply, { callback: send });
  connection.subscribe(deliver, { callback: (_, message) => message.json() && message.respond() && received++ });
  const started = now();
  for (let window = 0; window < 2000; window++) send();
  await until("JetStream to deliver", () => received >= count);
  return (count / (now() - started)) * 1000;
}

export async function run(rig) {
  const { servers, nodes, nats } = await natsCluster(5);
  for (const { run } of nodes) rig.adopt(run.child);
  const member = (name, replicas) =>
    rig.broker({ config: { name, store: { jetstream: { servers, replicas, namespace: `of${replicas}` } } } });
  const figures = [];

  const [leader, standby] = [await member("a", 3), await member("b", 3)];
  await leader.subscribe("all", { channel: "bench" });
  const [publisher, consumer] = await Promise.all([rig.client(leader), rig.consumer(leader, "all")]);
  const count = rig.size(400_000, 10_000);
  const rates = [];
  while (rates.length < rig.times(3)) {
    const [{ started }, { ended, events }] = await Promise.all([
      publisher.run("flood", { channel: "bench", count, perCall: 1 }),
      consumer.run("received", { events: count }),
    ]);
    assert.equal(events, count);
    rates.push((count / (ended - started)) * 1000);
  }
  figures.push(figure("three replicas", "events/s", rates, { target: { atLeast: 50_000 } }));

  await leader.stop("SIGKILL");
  const killed = now();
  await publisher.run("pace", { channel: "bench", count: 1, perSecond: 1 });
  await consumer.run("received", { stamped: 1 });
  const resumed = `from SIGKILL of the leader until delivery resumes, with ${(rates.length * count).toLocaleString("en-US")} events stored`;
  figures.push(figure(resumed, "s", [(now() - killed) / 1000], { target: { under: 10 } }));
  await Promise.all([publisher.stop(), consumer.stop(), standby.stop()]);

  const deep = await member("c", 5);
  for (const depth of [1, 2, 3]) {
    const channel = `depth${depth}`;
    await deep.request("PUT", `/v1/channels/${channel}`, { replication: { depth } });
    await deep.subscribe(channel, { channel });
    const [sender, taker] = await Promise.all([rig.client(deep), rig.consumer(deep, channel)]);
    const stamped = rig.size(600, 50);
    await sender.run("pace", { channel, count: stamped, perSecond: 200 });
    figures.push(
      ...delayFigures(`delay at depth ${depth}, 200 events/s`, (await taker.run("received", { stamped })).delays),
    );
  }
  await deep.stop();

  figures.push(
    figure("JetStream used directly, three replicas", "events/s", [await direct(nats, rig.size(50_000, 3000))]),
  );
  await nats.close();
  return figures;
}
