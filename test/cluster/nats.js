import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Nats } from "../../dist/adapters/jetstream/nats.js";
import { eventually } from "../support/eventually.js";
import { freePort } from "../support/free-port.js";
import { needsPrograms, programPath } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { launch } from "../support/serve.js";

export const needsNats = needsPrograms("nats-server");

/** Real nats-servers on loopback, named n1, n2 and so on, each tagged with its name. */
export async function natsCluster(count) {
  const directory = scratch();
  const nodes = [];
  while (nodes.length < count)
    nodes.push({ name: `n${nodes.length + 1}`, port: await freePort(), route: await freePort() });
  const routes = nodes.map(({ route }) => `nats://127.0.0.1:${route}`);
  for (const node of nodes) {
    const { name, port, route } = node;
    const config = join(directory, `${name}.conf`);
    const cluster = count > 1 && { cluster: { name: "test", listen: `127.0.0.1:${route}`, routes } };
    const jetstream = { store_dir: join(directory, name) };
    const settings = { server_name: name, server_tags: [name], listen: `127.0.0.1:${port}`, jetstream, ...cluster };
    writeFileSync(config, JSON.stringify(settings, null, 1));
    node.start = () => {
      node.run = launch([programPath("nats-server"), "-c", config]);
    };
    node.kill = (signal = "SIGKILL") => {
      node.run.child.kill(signal);
      return node.run.ended;
    };
    node.start();
  }
  const servers = nodes.map(({ port }) => `nats://127.0.0.1:${port}`);
  const nats = await eventually(() => Nats.connect({ servers }, directory));
  await eventually(async () => {
    await nats.call("STREAM.CREATE.ready", { name: "ready", num_replicas: Math.min(count, 3) });
  }, 90_000);
  return {
    servers,
    nodes,
    nats,
    leaderOf: (stream) =>
      eventually(async () => {
        const { leader } = (await nats.info(stream)).cluster;
        return nodes.find(({ name }) => name === leader) ?? Promise.reject(new Error("It has no leader."));
      }),
    stop: () => Promise.all([nats.close(), ...nodes.map((node) => node.kill())]),
  };
}
