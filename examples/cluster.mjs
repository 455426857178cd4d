// Three nats-servers and two brokers, on loopback: node examples/cluster.mjs
// It needs nats-server (apt install nats-server). Ctrl-C stops them all, and removes their data.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const tocsin = fileURLToPath(new URL("../bin/tocsin.js", import.meta.url));
const directory = mkdtempSync(join(tmpdir(), "tocsin-cluster-"));
const children = [];

process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit());

function start(name, config, [command, ...args], stderr) {
  const file = join(directory, name);
  writeFileSync(file, JSON.stringify(config, null, 2));
  const env = { ...process.env, PATH: `${process.env.PATH}${delimiter}/usr/sbin` };
  const child = spawn(command, [...args, "--config", file], { env, stdio: ["ignore", "pipe", stderr] });
  child.on("error", () => {
    console.error(`${command} could not be run. Install it, as with: apt install nats-server`);
    process.exit(1);
  });
  children.push(child);
  return child;
}

async function freeAddresses(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const addresses = servers.map((server) => `127.0.0.1:${server.address().port}`);
  for (const server of servers) server.close();
  return addresses;
}

const addresses = await freeAddresses(6);
const [servers, routes] = [addresses.slice(0, 3), addresses.slice(3)];
for (const [index, listen] of servers.entries()) {
  const name = `n${index + 1}`;
  const cluster = { name: "example", listen: routes[index], routes: routes.map((route) => `nats://${route}`) };
  const jetstream = { store_dir: join(directory, `${name}-data`) };
  const { pid } = start(name, { server_name: name, listen, jetstream, cluster }, ["nats-server"], "ignore");
  if (pid) console.log(`nats-server ${name} is process ${pid}.`);
}

for (const name of ["a", "b"]) {
  const config = { name, listen: "127.0.0.1:0", log: { level: "error" }, store: { jetstream: { servers } } };
  const broker = start(name, config, [process.execPath, tocsin, "serve"], "inherit");
  const [line] = await Promise.race([once(broker.stdout, "data"), once(broker, "exit")]);
  if (!Buffer.isBuffer(line)) process.exit(1);
  console.log(`${String(line).trim()}, as process ${broker.pid}.`);
}
console.log("Give either address to tocsin status --url. Then kill -9 any one process, and ask again.");
