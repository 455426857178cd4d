// A site and a gateway of other brokers, each set up to store and forward. Both give `{ shaper, publish, arrived }`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import mqtt from "mqtt-packet";
import { scratch } from "../../test/support/scratch.js";
import { now } from "./machine.js";
import { freePort, until } from "./rig.js";
import { Shaper } from "./shaper.js";

/** Starts a server on a config, and gives a connection to it. */
async function started(rig, program, port, config) {
  const directory = scratch();
  writeFileSync(join(directory, "conf"), config(directory));
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  await once(rig.adopt(spawn(program, ["-c", join(directory, "conf")], { stdio: "ignore", env })), "spawn");
  return until(
    program,
    () => {
      const socket = connect({ port, host: "127.0.0.1", noDelay: true });
      return new Promise((resolve) =>
        socket.on("connect", () => resolve(socket)).on("error", () => resolve(undefined)),
      );
    },
    50,
  );
}

/** Enough of the NATS protocol for payloads of one line. */
function natsClient(socket, heard) {
  const waiting = new Map();
  let [subject, count] = [undefined, 0];
  createInterface({ input: socket })
    .on("error", () => {})
    .on("line", (line) => {
      if (subject !== undefined) {
        (waiting.get(subject) ?? heard)?.(JSON.parse(line));
        waiting.delete(subject);
        subject = undefined;
      } else if (line.startsWith("MSG ")) subject = line.split(" ")[1];
      else if (line === "PING") socket.write("PONG\r\n");
    });
  const inbox = `inbox${socket.localPort}`;
  socket.write(`CONNECT {"verbose":false}\r\nSUB ${inbox}.> 1\r\nSUB ${inbox}-pushed 2\r\n`);
  const request = (to, body) =>
    new Promise((resolve, reject) => {
      const [reply, text] = [`${inbox}.${count++}`, body && JSON.stringify(body)];
      waiting.set(reply, (answer) => (answer.error ? reject(new Error(answer.error.description)) : resolve(answer)));
      socket.write(`PUB ${to} ${reply} ${Buffer.byteLength(text)}\r\n${text}\r\n`);
    });
  return { inbox, request };
}

/** A leaf node with JetStream. Alarms have a stream of their own, and the hub mirrors both streams. */
export async function nats(rig) {
  const [hubPort, leafPort, sitePort] = [await freePort(), await freePort(), await freePort()];
  const shaper = await Shaper.to(leafPort);
  const server = (name, port, leafnodes) =>
    started(
      rig,
      "nats-server",
      port,
      (directory) =>
        `listen: "127.0.0.1:${port}"\njetstream { domain: ${name}, store_dir: "${directory}" }\nleafnodes { ${leafnodes} }`,
    );
  const arrived = new Map();
  const hub = natsClient(
    await server("hub", hubPort, `listen: "127.0.0.1:${leafPort}", advertise: "127.0.0.1:${shaper.port}"`),
    ({ id }) => arrived.set(id, now()),
  );
  const site = natsClient(await server("site", sitePort, `remotes: [{ url: "nats://127.0.0.1:${shaper.port}" }]`));
  shaper.mend();
  await until("the leaf node", () => Promise.race([hub.request("$JS.site.API.INFO", ""), sleep(500)]));
  for (const name of ["routine", "alarms"]) {
    await site.request(`$JS.API.STREAM.CREATE.${name}`, { name, subjects: [name] });
    await hub.request(`$JS.API.STREAM.CREATE.${name}`, { name, mirror: { name, external: { api: "$JS.site.API" } } });
  }
  const config = { deliver_subject: `${hub.inbox}-pushed`, ack_policy: "none" };
  await hub.request("$JS.API.CONSUMER.CREATE.alarms", { stream_name: "alarms", config });
  return { shaper, arrived, publish: site.request };
}

function mqttClient(socket, heard) {
  const parser = mqtt.parser();
  const waiting = new Map();
  let messageId = 0;
  parser.on("packet", (packet) =>
    packet.cmd === "publish" ? heard(JSON.parse(packet.payload)) : waiting.get(packet.messageId)?.(),
  );
  socket.on("data", (chunk) => parser.parse(chunk));
  socket.write(mqtt.generate({ cmd: "connect", clientId: "bench", keepalive: 0 }));
  return (packet) =>
    new Promise((resolve) => {
      messageId = (messageId % 65_535) + 1;
      waiting.set(messageId, resolve);
      socket.write(mqtt.generate({ ...packet, messageId }));
    });
}

/** A bridge at QoS 1, with a session that lasts and no limit on its queue. */
export async function mosquitto(rig) {
  const [hubPort, sitePort] = [await freePort(), await freePort()];
  const shaper = await Shaper.to(hubPort);
  const server = (port, rest = "") =>
    started(
      rig,
      "mosquitto",
      port,
      () => `listener ${port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n${rest}`,
    );
  const arrived = new Map();
  const hub = mqttClient(await server(hubPort), ({ id }) => arrived.set(id, now()));
  await hub({ cmd: "subscribe", subscriptions: [{ topic: "alarms", qos: 0 }] });
  shaper.mend();
  const bridge = `connection up\naddress 127.0.0.1:${shaper.port}\ntopic # out 1\ncleansession false\nrestart_timeout 1\n`;
  const site = mqttClient(await server(sitePort, bridge));
  return {
    shaper,
    arrived,
    publish: (topic, event) => site({ cmd: "publish", topic, qos: 1, payload: JSON.stringify(event) }),
  };
}
