import assert from "node:assert/strict";
import { test } from "node:test";
import { example, reports, stored, upTo } from "../inputs/rig.js";
import { certificate } from "../support/certificate.js";
import { eventually } from "../support/eventually.js";
import { freePort } from "../support/free-port.js";
import { programPath } from "../support/needs.js";
import { launch, serve } from "../support/serve.js";
import { Client, needsMosquitto, pub, serveMqtt } from "./tools.js";

const isConnected = /"state":"running".*"connections":1/;

test("the example waits for Mosquitto, and takes each message once across kill -9", needsMosquitto, async (t) => {
  const port = await freePort();
  const broker = await serve(example("mqtt-client").replaceAll("1884", port), { t });
  await reports(broker, "upstream", /"retrying".*nothing is listening/);
  const startMosquitto = async () => {
    const mosquitto = launch([programPath("mosquitto"), "-p", String(port)]);
    t.after(() => mosquitto.child.kill("SIGKILL"));
    await eventually(() => assert.match(mosquitto.output.stderr, /running/));
    await reports(broker, "upstream", isConnected);
    return mosquitto;
  };
  const mosquitto = await startMosquitto();

  const sending = pub(port, "-q 2 -t plant/count -l", `${upTo(900).join("\n")}\n`);
  await stored(broker, "plant", 1);
  await broker.kill();
  await sending;
  await pub(port, "-q 2 -t office/count -m unwanted");
  await pub(port, "-q 2 -t plant/count -m 900");
  await broker.start();
  assert.deepEqual(
    (await stored(broker, "plant", 901)).map(({ data }) => String(data)),
    upTo(901),
  );

  mosquitto.child.kill("SIGKILL");
  await reports(broker, "upstream", /"retrying"/);
  await startMosquitto();
  await reports(broker, "upstream", /"session-lost":1/);
  await pub(port, "-q 1 -t plant/count -m 901");
  assert.equal((await stored(broker, "plant", 902)).at(-1).data, 901);
});

test("one made through the API passes the egress guard, and speaks TLS, WebSocket and MQTT 5", async (t) => {
  const { cert, key } = certificate();
  const [tls, wss] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const doors = { tls: { listen: tls, cert, key }, websocket: { listen: wss, cert, key }, users: { hq: "hq-secret" } };
  const { port } = await serveMqtt(t, doors);
  const auth = { adminToken: "a-token-for-this-test" };
  const broker = await serve({ auth }, { t });
  const put = (name, options) => {
    const mqttClient = { topics: ["#"], username: "hq", password: "hq-secret", ca: cert, keepAlive: "2s", ...options };
    return broker.request("PUT", `/v1/inputs/${name}`, { channel: name, mqttClient });
  };
  assert.match((await put("a", { url: `mqtts://${tls}` })).body.detail, /egress\.allow/);

  await broker.reload({ auth, egress: { allow: ["127.0.0.1"] } });
  await put("a", { url: `mqtts://${tls}`, password: "wrong" });
  await reports(broker, "a", /did not accept the credentials/);
  assert.doesNotMatch((await put("a", { url: `mqtts://${tls}` })).text, /hq-secret/);
  await put("b", { url: `wss://${wss}/mqtt`, version: 5 });
  for (const name of ["a", "b"]) await reports(broker, name, isConnected);
  await (await Client.connect(t, port, { username: "hq", password: "hq-secret" })).publish("pump", "on");
  for (const name of ["a", "b"]) assert.equal((await stored(broker, name, 1))[0].data, "on");

  await broker.reload({ auth });
  for (const name of ["a", "b"]) await reports(broker, name, /"retrying".*egress\.allow/);
});
