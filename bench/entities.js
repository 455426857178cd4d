import { setTimeout as sleep } from "node:timers/promises";
import { cpuSeconds, now } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "10,000 entities at 5 s pings through an event storm, and how soon silence is noticed";

const jobs = new URL("harness/trace-jobs.js", import.meta.url);
const named = (prefix, count) => Array.from({ length: count }, (_, at) => `${prefix}-${at}`);

export async function run(rig) {
  const broker = await rig.broker();
  const count = rig.size(10_000, 400);
  const clients = await Promise.all(named("client", rig.size(4, 1)).map(() => rig.client(broker, jobs)));
  async function verdicts(state) {
    const filter = encodeURIComponent(`type = 'tocsin.entity.${state}'`);
    const events = [];
    for (let after = 0; ; ) {
      const page = await broker.request("GET", `/v1/channels/tocsin.entities/events?after=${after}&filter=${filter}`);
      if (page.next === after) return events;
      events.push(...page.items.map(({ event }) => event));
      after = page.next;
    }
  }
  async function spent(work) {
    const before = { cpu: cpuSeconds(broker.pid), at: now() };
    await work();
    return { cpu: cpuSeconds(broker.pid) - before.cpu, seconds: (now() - before.at) / 1000 };
  }

  const share = (client, at) =>
    client.run("register", { names: named(`e${at}`, count / clients.length), interval: "5s" });
  const joining = await spent(() => Promise.all(clients.map(share)));
  const quiet = await spent(() => sleep(rig.size(10_000, 1000)));
  const publisher = await rig.client(broker);
  const storm = publisher.run("flood", { channel: "storm" });
  await sleep(rig.size(30_000, 1000));
  await publisher.run("endFlood");
  const { started, ended, sent } = await storm;
  const [suspected, failed] = [(await verdicts("suspected")).length, (await verdicts("failed")).length];

  const silent = new Map(await clients[0].run("fallSilent", { names: named("silent", 20) }));
  const noticed = async (state) =>
    (await verdicts(state))
      .filter(({ subject }) => silent.has(subject))
      .map(({ subject, time }) => Date.parse(time) - silent.get(subject));
  await until("the failures", async () => (await noticed("failed")).length === silent.size, 500);
  return [
    figure("registering", "entities/s", [count / joining.seconds]),
    figure("registering, broker CPU", "µs an entity", [(joining.cpu * 1e6) / count]),
    figure("pinging, broker CPU", "% of a core", [(quiet.cpu * 100) / quiet.seconds]),
    figure("storm", "events/s", [(sent * 1000) / (ended - started)]),
    figure("false suspicions", "entities", [suspected]),
    figure("false failures", "entities", [failed], { target: { under: 1 } }),
    figure("suspected, at worst", "ms", [Math.max(...(await noticed("suspected")))], { target: { under: 3000 } }),
    figure("failed, at worst", "ms", [Math.max(...(await noticed("failed")))], { target: { under: 6000 } }),
  ];
}
