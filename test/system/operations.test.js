// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own references.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { eventually } from "../support/eventually.js";
import { needsPrograms, programPath } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { announcedUrl, launch, program, serve, tocsin } from "../support/serve.js";

const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
const events = "/v1/channels/network/events";
const tickets = { channel: "network", from: "earliest" };

function directoryWith(config) {
  const directory = scratch();
  writeFileSync(join(directory, "tocsin.yaml"), config);
  return directory;
}

test("./tocsin.yaml is picked up, and flags beat it", async () => {
  const cwd = directoryWith("name: hq\nlisten: 127.0.0.1:1\ndata: from-file\nsubscriptions: { 007: { channel: 42 } }");
  const flags = ["--name", "oslo", "--listen", "127.0.0.1:0", "--data", "from-flag"];
  const run = launch([process.execPath, program, "serve", ...flags], { cwd });
  const url = await announcedUrl(run);
  const [info, subscription] = await Promise.all(
    ["info", "subscriptions/007"].map(async (path) => (await fetch(`${url}/v1/${path}`)).json()),
  );
  run.child.kill();
  assert.equal((await run.ended).code, 0);
  assert.deepEqual([info.name, subscription.spec.channel], ["oslo", "42"]);
  assert.deepEqual(readdirSync(cwd).sort(), ["from-flag", "tocsin.yaml"]);
});

test("a bad config, a bad flag or an open address with no token is refused before anything is made", async () => {
  const cwd = directoryWith("subscriptions:\n  tickets:\n    channel: network\n    filter: type ==\n");
  const empty = scratch();
  const [badFile, badFlag, exposed] = await Promise.all([
    tocsin(["serve"], { cwd }),
    tocsin(["serve", "--listen", "7717"], { cwd: empty }),
    tocsin(["serve", "--listen", "0.0.0.0:0"], { cwd: empty }),
  ]);
  assert.deepEqual([badFile.code, badFlag.code, exposed.code], [1, 2, 1]);
  assert.match(badFile.stderr, /tocsin\.yaml:4:13 subscriptions\.tickets\.filter: /);
  assert.match(badFlag.stderr, /--listen: .*Write 127\.0\.0\.1:7717/);
  assert.match(exposed.stderr, /needs a token.*adminToken/);
  assert.deepEqual([readdirSync(cwd), readdirSync(empty)], [["tocsin.yaml"], []]);
});

test("check works beside a running broker, names a slip, and makes nothing", async (t) => {
  const broker = await serve({ subscriptions: { tickets } }, { t });
  const cwd = directoryWith("name: hq\nsubscriptoins:\n  tickets: { channel: network }");
  const [good, bad, shipped] = await Promise.all([
    tocsin(["check", broker.configPath, "--json"]),
    tocsin(["check"], { cwd }),
    tocsin(["check", "--config", example("tocsin.yaml")], { cwd }),
  ]);
  assert.deepEqual(JSON.parse(good.stdout).resources, { subscriptions: ["tickets"] });
  assert.equal(bad.code, 1);
  assert.match(bad.stderr, /tocsin\.yaml:2:1 .*Did you mean "subscriptions"/);
  assert.equal(shipped.code, 0, shipped.stderr);
  assert.ok(!existsSync(join(cwd, "data")) && !existsSync(example("data")));
});

test("SIGHUP applies a good file live, keeps the backlog, and ignores a bad one", async (t) => {
  const broker = await serve({ name: "hq", subscriptions: { tickets: { ...tickets, paused: true } } }, { t });
  const subscription = async (name) => broker.request("GET", `/v1/subscriptions/${name}`);
  await broker.request("POST", events, [{ type: "a" }, { type: "b" }]);

  const refused = await broker.reload({
    auth: { adminToken: "never-in-force" },
    subscriptions: { added: tickets, tickets: { ...tickets, rate: "4/m" } },
  });
  broker.token = undefined;
  assert.match(refused.error, /tocsin\.yaml:\d+:\d+ subscriptions\.tickets\.rate: "4\/m"/);
  assert.equal((await subscription("added")).status, 404);
  assert.equal((await subscription("tickets")).body.status.state, "paused");

  const applied = await broker.reload({ name: "renamed", subscriptions: { added: tickets, tickets } });
  assert.deepEqual(applied.needRestart, ["name"]);
  assert.equal((await broker.request("GET", "/v1/info")).body.name, "hq");
  assert.equal((await subscription("added")).status, 200);
  const { body } = await broker.request("POST", "/v1/subscriptions/tickets/pull", { max: 10, wait: "20s" });
  assert.equal(body.items.length, 2);
  const metrics = (await broker.request("GET", "/metrics")).text;
  assert.match(metrics, /^tocsin_config_reloads_total\{outcome="refused"\} 1$/m);
  if (programPath("promtool")) {
    const { status, stderr } = spawnSync(programPath("promtool"), ["check", "metrics"], { input: metrics });
    assert.equal(status, 0, String(stderr));
  }
});

test("the token guards the API, changes on SIGHUP, and is never logged", async (t) => {
  const broker = await serve("auth:\n  adminToken: ${SECRET}", { t, env: { SECRET: "first-secret\n" } });
  const statusWith = async (token, path = "/v1/subscriptions") =>
    (await fetch(broker.url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} })).status;
  for (const token of [undefined, "first", "first-secret-"]) assert.equal(await statusWith(token), 401);
  assert.equal(await statusWith("first-secret"), 200);
  assert.deepEqual([await statusWith(undefined, "/healthz"), await statusWith(undefined, "/readyz")], [200, 200]);

  await broker.reload({ auth: { adminToken: "second-secret" }, log: { level: "debug" } });
  assert.deepEqual([await statusWith("first-secret"), await statusWith("second-secret")], [401, 200]);
  assert.match((await broker.reload({ auth: "third-secret" })).msg, /not reloaded/);
  assert.doesNotMatch((await broker.stop()).stderr, /-secret/);
});

test("TLS is served, and a renewed certificate is taken on SIGHUP", needsPrograms("openssl"), async (t) => {
  const directory = scratch();
  const issue = (name) => {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem";
    const subject = ["-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync("openssl", [...request.split(" "), ...subject], { cwd: directory, stdio: "pipe" });
    return readFileSync(join(directory, "cert.pem"));
  };
  const nameServed = (ca) =>
    new Promise((resolve, reject) => {
      get(`${broker.url}/healthz`, { ca, agent: false }, (response) => {
        resolve(response.resume().socket.getPeerCertificate().subject.CN);
      }).on("error", reject);
    });
  const first = issue("first");
  const broker = await serve({ tls: { cert: "cert.pem", key: "key.pem" } }, { t, directory });
  assert.equal(await nameServed(first), "first");

  const second = issue("second");
  await broker.reload();
  assert.equal(await nameServed(second), "second");

  writeFileSync(join(directory, "cert.pem"), first);
  assert.match((await broker.reload()).error, /tocsin\.yaml:1:1 tls: .*matching pair/);
  assert.equal(await nameServed(second), "second");
});

test("the example plug-in adds a sink, a matcher and a policy", async (t) => {
  const directory = scratch();
  mkdirSync(join(directory, "plugins"));
  copyFileSync(example("plugin.mjs"), join(directory, "plugins", "site.mjs"));
  const path = join(directory, "out.ndjson");
  const archive = {
    ...tickets,
    match: { largerThan: 500 },
    lanes: [
      { name: "held", filter: "type = 'later'", policies: { notBefore: "2999-01-01T00:00:00Z" } },
      { name: "rest", policies: { notBefore: "2001-01-01T00:00:00Z" } },
    ],
    sink: { ndjson: { path } },
  };
  const broker = await serve({ plugins: ["plugins/site.mjs"], subscriptions: { archive } }, { t, directory });
  const { body: info } = await broker.request("GET", "/v1/info");
  assert.ok(
    info.policies.includes("notBefore") && info.sinks.includes("ndjson") && info.matchers.includes("largerThan"),
  );

  const data = "x".repeat(500);
  await broker.request("POST", events, [
    { type: "later", id: "held", data },
    { type: "small" },
    { type: "large", data },
  ]);
  await eventually(() => assert.equal(JSON.parse(readFileSync(path, "utf8")).type, "large"));
  const { body: why } = await broker.request("GET", "/v1/subscriptions/archive/why?id=held");
  assert.deepEqual([why.outcome, why.heldBy], ["held", "notBefore"]);
  assert.equal((await broker.request("PUT", "/v1/subscriptions/other", archive)).status, 400);
});
