import assert from "node:assert/strict";
import { cpuSeconds } from "./harness/machine.js";
import { figure, percentile } from "./harness/report.js";

export const summary = "what roles cost the throughput scenario";

const adminToken = "for-the-benchmark-only";
const actions = ["publish", "subscribe", "manage"];

/** Every event passes the filters, so that each run does the same work but for the checks. */
const roles = {
  "by channel": { allow: [{ actions, channels: ["bench"] }] },
  "with a filter, a deny and a quota": {
    allow: [{ actions, channels: ["bench"], filter: "customer = 'a'" }],
    deny: [{ actions, channels: ["*"], filter: "type = 'hr.salary'" }],
    quotas: { publish: "10000000/s" },
  },
};

async function measure(rig, count, role) {
  const broker = await rig.broker(role && { config: { auth: { adminToken }, roles: { role } } });
  const { token } = role ? await broker.request("POST", "/v1/tokens", { subject: "s", roles: ["role"] }) : {};
  await broker.request("PUT", "/v1/subscriptions/all", { channel: "bench" }, token);
  const [publisher, consumer] = await Promise.all([
    rig.client({ ...broker, token }),
    rig.consumer({ ...broker, token }, "all"),
  ]);
  const cpuBefore = cpuSeconds(broker.pid);
  const [{ started }, { ended, events }] = await Promise.all([
    publisher.run("flood", { channel: "bench", count, perCall: 500, attributes: { customer: "a" } }),
    consumer.run("received", { events: count }),
  ]);
  const cpu = ((cpuSeconds(broker.pid) - cpuBefore) / count) * 1e6;
  assert.equal(events, count);
  await rig.clear();
  return { rate: (count / (ended - started)) * 1000, cpu };
}

export async function run(rig) {
  const count = rig.size(300_000, 20_000);
  const variants = [["no auth"], ...Object.entries(roles)];
  // They take turns, so that a change in the machine's pace falls on all alike.
  const rounds = await rig.repeat(5, async () => {
    const round = [];
    for (const [, role] of variants) round.push(await measure(rig, count, role));
    return round;
  });
  const of = (index, key) => rounds.map((round) => round[index][key]);
  const median = (index) => percentile(of(index, "rate"), 0.5);
  return variants.flatMap(([name], index) => [
    figure(name, "events/s", of(index, "rate")),
    figure(`${name}, broker CPU`, "s per million", of(index, "cpu")),
    ...(index === 0
      ? []
      : [figure(`${name}, fall`, "%", [100 * (1 - median(index) / median(0))], { target: { under: 10 } })]),
  ]);
}
