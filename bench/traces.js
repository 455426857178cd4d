import { setTimeout as sleep } from "node:timers/promises";
import { traceKey } from "../dist/client/index.js";
import { now } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "trace latency by hops and by trackers, and a link's bytes while nobody tracks";

const jobs = new URL("harness/trace-jobs.js", import.meta.url);

/** The first is the entities' own, and each dials the next. */
async function chainOf(rig, hops) {
  const chain = [];
  for (let at = hops; at >= 0; at--) {
    // Heartbeats are rare, so that they do not blur the count of bytes.
    const links = chain[0] ? { up: { url: chain[0].url, export: ["plain"], heartbeat: "10m" } } : {};
    chain.unshift(await rig.broker({ config: { name: `hop${at}`, links } }));
  }
  const isUp = async (broker) => (await broker.request("GET", "/v1/links/up")).status.state === "up";
  for (const broker of chain.slice(0, -1)) await until("a link", () => isUp(broker));
  return chain;
}

async function untracked(rig, broker, source) {
  async function bytes() {
    const { sent, received } = (await broker.request("GET", "/v1/links/up")).status;
    return sent.bytes + received.bytes;
  }
  const empty = await sleep(1000).then(bytes);
  const count = rig.size(100, 10);
  await source.run("register", { names: Array.from({ length: count }, (_, at) => `e${at}`), interval: "1s" });
  const [before, began] = [await sleep(1000).then(bytes), now()];
  await source.run("churn", { rounds: rig.size(10, 2) });
  const [after, took] = [await sleep(2000).then(bytes), now() - began];
  const idle = (await sleep(took).then(bytes)) - after;
  const note = `${after - before} bytes while they reported, and ${idle} in as long a time with no reports`;
  return [
    figure("announcing a name, once", "bytes", [(before - empty) / count]),
    figure("link bytes for untracked changes", "bytes", [after - before - idle], { target: { under: 1 }, note }),
  ];
}

export async function run(rig) {
  const chain = await chainOf(rig, rig.size(5, 1));
  const source = await rig.client(chain[0], jobs);
  const figures = await untracked(rig, chain[0], source);
  const { secret, reader } = await traceKey();
  await source.run("register", { names: ["signed"] });
  await source.run("register", { names: ["encrypted"], readers: [reader] });
  const ways = { plain: {}, signed: { name: "signed" }, encrypted: { name: "encrypted", key: secret } };

  async function time(title, sink, trackers, count) {
    for (const [way, options] of Object.entries(ways)) {
      await sink.run("follow", { ...options, trackers });
      await sleep(rig.size(300, 1000));
      await source.run("change", { name: options.name, count, gapMs: 5 + trackers / 2 });
      figures.push(figure(`${title}, ${way}`, "ms", await sink.run("collect", { count: count * trackers })));
    }
  }
  const sinks = await Promise.all(chain.slice(1).map((broker) => rig.client(broker, jobs)));
  for (const [at, sink] of sinks.entries()) await time(`${at + 1} hop${at ? "s" : ""}`, sink, 1, rig.size(100, 5));
  for (const trackers of rig.size([10, 100], [10]))
    await time(`${trackers} trackers`, sinks[0], trackers, rig.size(30, 5));
  return figures;
}
