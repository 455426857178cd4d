import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkName } from "../../dist/protocol/names.js";
import { startBroker } from "../../dist/server/index.js";
import { makePlan } from "../../dist/server/plan.js";
import { nameOfMachine } from "../../dist/server/settings.js";
import { eventually } from "../support/eventually.js";
import { scratch } from "../support/scratch.js";
import { launch } from "../support/serve.js";

const quiet = { listen: "127.0.0.1:0", log: { level: "silent" } };

async function start(t, options) {
  const broker = await startBroker({ ...quiet, ...(!options?.config && { data: scratch() }), ...options });
  t.after(() => broker.close());
  return broker;
}

const send = (broker, method, path, body) =>
  fetch(broker.url + path, { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

function configFile(text, files = {}) {
  const directory = scratch();
  for (const [name, content] of Object.entries({ ...files, "tocsin.yaml": text })) {
    writeFileSync(join(directory, name), content);
  }
  return join(directory, "tocsin.yaml");
}

const planOf = (file) => makePlan({ file, overrides: {}, workingDirectory: "/" });

test("two brokers share a process and nothing else", async (t) => {
  const received = [];
  const take = async (deliveries) => {
    received.push(...deliveries.map(({ entry }) => entry.type));
    return { outcome: "delivered" };
  };
  const plugins = [{ sinks: { memory: { create: () => ({ send: take }) } } }];
  const subscriptions = { all: { channel: "network", sink: { memory: {} } } };
  const [hq, oslo] = await Promise.all([start(t, { name: "hq", plugins, subscriptions }), start(t, { name: "oslo" })]);
  await send(oslo, "POST", "/v1/channels/network/events", { type: "at.oslo" });
  await send(hq, "POST", "/v1/channels/network/events", { type: "at.hq" });
  await eventually(() => assert.deepEqual(received, ["at.hq"]));
  assert.equal((await send(oslo, "PUT", "/v1/subscriptions/all", subscriptions.all)).status, 400);
  await Promise.all([hq.close(), hq.close()]);
  await assert.rejects(hq.reload(), /has stopped/);
  assert.equal((await fetch(`${oslo.url}/readyz`)).status, 200);
});

test("a program that has closed its broker, or failed to start one, ends by itself", async () => {
  const code = `
    import { startBroker } from ${JSON.stringify(new URL("../../dist/server/index.js", import.meta.url))};
    const subscriptions = { tickets: { channel: "a", delay: "1h" } };
    const broker = await startBroker({ listen: "127.0.0.1:0", subscriptions });
    const listen = new URL(broker.url).host;
    await startBroker({ listen, data: "other", subscriptions }).catch(({ message }) => console.log(message));
    await broker.close();
    await (await startBroker({ listen: "127.0.0.1:0", data: "other" })).close();`;
  const options = { cwd: scratch(), timeout: 60_000, killSignal: "SIGKILL" };
  const {
    code: status,
    stdout,
    stderr,
  } = await launch([process.execPath, "--input-type=module", "-e", code], options).ended;
  assert.equal(status, 0, stderr);
  assert.match(stdout, /the port is in use/);
});

test("paths start at the config file, and a reload says what waits for a restart", async (t) => {
  const config = configFile("data: kept/here");
  const broker = await start(t, { config });
  assert.ok(existsSync(join(config, "../kept/here")));
  writeFileSync(config, "data: elsewhere\ndeliveryPolicies: [immediate, priority]");
  assert.deepEqual(await broker.reload(), { needRestart: ["data"] });
  assert.deepEqual((await (await fetch(`${broker.url}/v1/info`)).json()).policies, ["immediate", "priority"]);
  writeFileSync(config, "deliveryPolicies: [immediate]\nsubscriptions: { a: { channel: b, rate: 1/s } }");
  await assert.rejects(broker.reload(), /tocsin\.yaml:2:\d+ subscriptions\.a\.rate/);
});

test("a sink made through the API may reach loopback only while the broker has no token", async (t) => {
  const config = configFile("");
  const broker = await start(t, { config });
  const spec = { channel: "quiet", sink: { webhook: { url: `${broker.url}/hook` } } };
  const put = async (name) => {
    const headers = { "content-type": "application/json", authorization: "Bearer secret" };
    const body = JSON.stringify(spec);
    return (await fetch(`${broker.url}/v1/subscriptions/${name}`, { method: "PUT", headers, body })).status;
  };
  assert.equal(await put("open"), 201);
  writeFileSync(config, "auth: { adminToken: secret }");
  await broker.reload();
  assert.equal(await put("guarded"), 400);
  writeFileSync(config, "auth: { adminToken: secret }\negress: { allow: [localhost] }");
  await broker.reload();
  assert.equal(await put("allowed"), 201);
});

test("a reload cannot take the token away", async (t) => {
  const config = configFile("auth: { adminToken: secret }");
  const broker = await start(t, { config });
  writeFileSync(config, "");
  assert.deepEqual(await broker.reload(), { needRestart: ["auth"] });
  assert.equal((await fetch(`${broker.url}/v1/subscriptions`)).status, 401);
});

test("a fault in an option is not blamed on the file", async () => {
  await assert.rejects(startBroker({ config: configFile("name: hq"), name: "no good" }), {
    message: /^name: "no good"/,
  });
  await assert.rejects(startBroker({ lisen: "127.0.0.1:0" }), /Did you mean "listen"/);
});

test("the name stays with the data, and the machine's name is always made valid", async (t) => {
  const data = scratch();
  await (await start(t, { data, name: "oslo" })).close();
  assert.equal((await start(t, { data })).name, "oslo");
  const names = ["Gw-1.example.net", "Åse's MacBook", "", "---"].map((host) => checkName(nameOfMachine(host)));
  assert.deepEqual(names, ["gw-1", "se-s-macbook", "tocsin", "tocsin"]);
});

test("a plug-in that cannot be used is named by its line", async () => {
  const faults = [
    [undefined, /there is no module at .*p\.mjs/],
    ["export default {", /p\.mjs failed to load/],
    ["export const other = 1", /this is no plug-in/],
    ["export default { sink: {} }", /Did you mean "sinks"/],
    ["export const sinks = { a: {} }", /sinks\.a needs a create function/],
  ];
  for (const [code, message] of faults) {
    const planned = planOf(configFile("plugins:\n  - p.mjs", code && { "p.mjs": code }));
    await assert.rejects(planned, /tocsin\.yaml:2:5 plugins\[0\]: /);
    await assert.rejects(planned, message);
  }
});
