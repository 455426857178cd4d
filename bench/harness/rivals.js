// A site and a gateway of other brokers, each set up to store and forward. Both give `{ shaper, publish, arrived, forwarded }`.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import mqtt from "mqtt-packet";
import { alarmEvent, routineEvent } from "./events.js";
import { now } from "./machine.js";
import { startServer } from "./peers.js";
import { freePort, until } from "./rig.js";
import { Shaper } from "./shaper.js";

const step = 1000;

const started = async (rig, program, port, conf) =>
  (await startServer(rig, program, ["-c", "conf"], port, conf)).socket;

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
export async function nats(rig, compression) {
  const packing = compression ? `, compression: "${compression}"` : "";
  const [hubPort, leafPort, sitePort] = [await freePort(), await freePort(), await freePort()];
  const shaper = await Shaper.to(leafPort);
  const server = (name, port, leafnodes) =>
    started(
      rig,
      "nats-server",
      port,
      `listen: "127.0.0.1:${port}"\njetstream { domain: ${name}, store_dir: "." }\nleafnodes { ${leafnodes} }`,
    );
  const arrived = new Map();
  const hub = natsClient(
    await server("hub", hubPort, `listen: "127.0.0.1:${leafPort}", advertise: "127.0.0.1:${shaper.port}"${packing}`),
    ({ id }) => arrived.set(id, now()),
  );
  const site = natsClient(
    await server("site", sitePort, `remotes: [{ url: "nats://127.0.0.1:${shaper.port}"${packing} }]`),
  );
  shaper.mend();
  await until("the leaf node", () => Promise.race([hub.request("$JS.site.API.INFO", ""), sleep(500)]));
  for (const name of ["routine", "alarms"]) {
    await site.request(`$JS.API.STREAM.CREATE.${name}`, { name, subjects: [name] });
    await hub.request(`$JS.API.STREAM.CREATE.${name}`, { name, mirror: { name, external: { api: "$JS.site.API" } } });
  }
  const config = { deliver_subject: `${hub.inbox}-pushed`, ack_policy: "none" };
  await hub.request("$JS.API.CONSUMER.CREATE.alarms", { stream_name: "alarms", config });
  const forwarded = async () => (await hub.request("$JS.API.STREAM.INFO.routine", "")).state.messages;
  return { shaper, arrived, forwarded, publish: site.request };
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
    started(rig, "mosquitto", port, `listener ${port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n${rest}`);
  const arrived = new Map();
  let routine = 0;
  const hub = mqttClient(await server(hubPort), ({ id, alarmkey }) => (alarmkey ? arrived.set(id, now()) : routine++));
  await hub({ cmd: "subscribe", subscriptions: [{ topic: "#", qos: 0 }] });
  shaper.mend();
  const bridge = `connection up\naddress 127.0.0.1:${shaper.port}\ntopic # out 1\ncleansession false\nrestart_timeout 1\n`;
  const site = mqttClient(await server(sitePort, bridge));
  return {
    shaper,
    arrived,
    forwarded: () => routine,
    publish: (topic, event) => site({ cmd: "publish", topic, qos: 1, payload: JSON.stringify(event) }),
  };
}

/** Proves that the pair forwards, and then leaves a backlog behind a cut link. */
export async function backlogged(rig, start, count) {
  const pair = await start(rig);
  const send = (id) => pair.publish("alarms", { ...alarmEvent(), id });
  await until("an alarm on the idle link", () => send("idle").then(() => pair.arrived.has("idle")), 200);
  pair.shaper.cut();
  for (let sent = 0; sent < count; sent += step)
    await Promise.all(Array.from({ length: step }, () => pair.publish("routine", routineEvent())));
  await send("queued");
  await sleep(1000);
  if (pair.arrived.has("queued")) throw new Error("An alarm has gone round the cut link.");
  return { ...pair, send };
}
