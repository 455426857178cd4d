import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { cpuSeconds } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { freePort, until } from "./harness/rig.js";

export const summary = "MQTT at QoS 1 from publishers to a persistent subscriber, beside Mosquitto";

const mosquitto = ["/usr/sbin/mosquitto", "/usr/local/sbin/mosquitto"].find((path) => existsSync(path));

async function startTocsin(broker, port) {
  await broker.request("PUT", "/v1/inputs/bench", { channel: "bench", mqtt: { listen: `127.0.0.1:${port}` } });
  return broker.pid;
}

/** Tuned in its favour: it holds back no write, drops nothing, and keeps as many messages in flight as Tocsin. */
async function startMosquitto({ data }, port, rig) {
  const settings = [
    `listener ${port} 127.0.0.1`,
    `user ${userInfo().username}`,
    ...["allow_anonymous true", "set_tcp_nodelay true", "max_queued_messages 0", "max_inflight_messages 1024"],
  ];
  writeFileSync(join(data, "mosquitto.conf"), `${settings.join("\n")}\n`);
  const child = rig.adopt(spawn(mosquitto, ["-c", "mosquitto.conf"], { cwd: data }));
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await until("Mosquitto to start", () => log.includes("running"));
  return child.pid;
}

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
    ...(mosquitto ? [["Mosquitto, in memory", startMosquitto]] : []),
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
  if (!mosquitto) figures.at(-1).note = "Install Mosquitto to compare with it.";
  return figures;
}
