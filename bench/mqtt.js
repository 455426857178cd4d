import assert from "node:assert/strict";
import { cpuSeconds } from "./harness/machine.js";
import { mosquittoConf, startServer } from "./harness/peers.js";
import { figure } from "./harness/report.js";
import { freePort } from "./harness/rig.js";

export const summary = "MQTT at QoS 1 from publishers to a persistent subscriber, beside Mosquitto";

async function startTocsin(broker, port) {
  await broker.request("PUT", "/v1/inputs/bench", { channel: "bench", mqtt: { listen: `127.0.0.1:${port}` } });
  return broker.pid;
}

const startMosquitto = async (_broker, port, rig) =>
  (await startServer(rig, "mosquitto", ["-c", "conf"], port, mosquittoConf(port))).pid;

async function measure(rig, start, load) {
  const [broker, port] = [await rig.broker(), await freePort()];
  const pid = await start(broker, port, rig);
  const clients = await rig.client(broker, new URL("harness/input-jobs.js", import.meta.url));
  const cpuBefore = cpuSeconds(pid);
  const { started, ended, acknowledged, delivered } = await clients.run("relayMqtt", { port, ...load });
  assert.deepEqual({ acknowledged, delivered }, { acknowledged: load.count, delivered: load.count });
  return { rate: (1000 * load.count) / (ended - started), cpu: (1e6 * (cpuSeconds(pid) - cpuBefore)) / load.count };
}

export async function run(rig) {
  const servers = [
    ["Tocsin, synced to disk", startTocsin],
    ["Mosquitto, in memory", startMosquitto],
  ];
  const loads = [
    { publishers: 10, window: 100, count: rig.size(200_000, 10_000) },
    { publishers: 1, window: 1, count: rig.size(2000, 200) },
  ];
  const figures = [];
  for (const load of loads) {
    for (const [server, start] of servers) {
      const runs = await rig.repeat(3, () => measure(rig, start, load));
      const name = `${load.publishers} × ${load.window} in flight: ${server}`;
      const all = (key) => runs.map((each) => each[key]);
      figures.push(figure(name, "messages/s", all("rate")), figure(`${name}, CPU`, "µs/message", all("cpu")));
    }
  }
  return figures;
}
