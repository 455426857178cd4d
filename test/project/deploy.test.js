import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Ajv } from "ajv";
import { parse, stringify } from "yaml";
import { needsPrograms } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { launch, serve, tocsin } from "../support/serve.js";

const path = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const read = (name) => readFileSync(path(name), "utf8");
const rules = parse(read("deploy/prometheus-rules.yaml")).groups[0].rules;

function faultsBy(schema) {
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(JSON.parse(schema));
  return (config) => (validate(config) ? [] : validate.errors.map(({ instancePath }) => instancePath));
}

test("the config's schema takes every example, and finds the usual slips", () => {
  const faults = faultsBy(read("deploy/tocsin.schema.json"));
  const examples = readdirSync(path("examples")).filter((name) => name.endsWith(".yaml") && name !== "plan.yaml");
  for (const name of examples) assert.deepEqual(faults(parse(read(`examples/${name}`))), [], name);
  const tickets = (spec) => faults({ subscriptions: { tickets: { channel: "network", ...spec } } });
  // biome-ignore lint/suspicious/noTemplateCurlyInString: a reference to the environment
  assert.deepEqual(tickets({ maxAttempts: "${TRIES:-10}" }), []);
  assert.deepEqual(tickets({ maxAttempts: "many" }), ["/subscriptions/tickets/maxAttempts"]);
  assert.deepEqual(tickets({ lanse: [] }), ["/subscriptions/tickets"]);
  assert.deepEqual(tickets({ sink: { webhook: {} } }), ["/subscriptions/tickets/sink/webhook"]);
  assert.equal(faults({ log: { level: "loud" } })[0], "/log/level");
});

test("tocsin schema FILE adds what the file's plug-ins offer", async () => {
  const file = join(scratch(), "tocsin.yaml");
  writeFileSync(file, stringify({ plugins: [path("examples/plugin.mjs")] }));
  const config = { subscriptions: { archive: { channel: "network", sink: { ndjson: { path: "events.ndjson" } } } } };
  assert.deepEqual(faultsBy((await tocsin(["schema", file])).stdout)(config), []);
  assert.deepEqual(faultsBy(read("deploy/tocsin.schema.json"))(config), ["/subscriptions/archive/sink"]);
});

test("the image's config is valid, given a token", async () => {
  const { code, stderr } = await tocsin(["check", path("deploy/container.yaml")], { env: { TOCSIN_TOKEN: "secret" } });
  assert.equal(code, 0, stderr);
});

test("each alert fires on its fault, and not before", needsPrograms("promtool"), async () => {
  // A sample a minute: well for 20 minutes, and then not.
  const turns = (well, ill) => `${well}x20 ${ill}x20`;
  const rises = "0x20 1+1x20";
  const appearsOnce = "_x32 5x9";
  const faults = {
    TocsinDown: { 'up{job="tocsin"}': turns(1, 0) },
    TocsinRefusingEvents: { tocsin_events_refused_total: rises },
    TocsinSheddingEvents: { 'tocsin_events_removed_total{reason="shed"}': appearsOnce },
    TocsinStoreNearlyFull: { tocsin_store_used_bytes: turns(70, 90), tocsin_store_limit_bytes: "100x41" },
    TocsinInputLosingEvents: { 'tocsin_input_events_total{outcome="kernel-dropped"}': "3x20 4+1x20" },
    TocsinInputDown: { tocsin_input_up: turns(1, 0) },
    TocsinAlarmsWaiting: { 'tocsin_lane_oldest_seconds{lane="critical"}': turns(1, 90) },
    TocsinSinkDown: { tocsin_sink_up: turns(1, 0) },
    TocsinDeadLetters: { tocsin_dead_letters_total: rises },
    TocsinLinkDown: { tocsin_link_up: turns(1, 0) },
    TocsinLinkLostEvents: { tocsin_link_lost_events_total: rises },
    TocsinWarnings: { tocsin_warnings: turns(0, 1) },
  };
  const expr = 'count by (alertname) (ALERTS{alertstate="firing"})';
  const tests = rules.map(({ alert }) => ({
    interval: "1m",
    input_series: Object.entries(faults[alert]).map(([series, values]) => ({ series, values })),
    promql_expr_test: [
      { expr, eval_time: "19m", exp_samples: [] },
      { expr, eval_time: "39m", exp_samples: [{ labels: `{alertname="${alert}"}`, value: 1 }] },
    ],
  }));
  const file = join(scratch(), "test.yaml");
  writeFileSync(file, stringify({ rule_files: [path("deploy/prometheus-rules.yaml")], tests }));
  const { code, stdout, stderr } = await launch(["promtool", "test", "rules", file]).ended;
  assert.equal(code, 0, stdout + stderr);
});

test("against a real broker", async (t) => {
  const broker = await serve({ auth: { adminToken: "secret" } }, { t });

  await t.test("the alerts name only metrics that it has", async () => {
    const { text } = await broker.request("GET", "/metrics");
    for (const name of rules.flatMap(({ expr }) => expr.match(/tocsin_\w+/g) ?? []))
      assert.ok(text.includes(`# TYPE ${name} `), name);
  });

  await t.test(
    "the Python example gets its alarm first, and leaves nothing owed",
    needsPrograms("python3"),
    async () => {
      const run = (token) =>
        launch(["python3", path("examples/client.py")], { env: { TOCSIN_URL: broker.url, TOCSIN_TOKEN: token } }).ended;
      const { stdout, stderr } = await run("secret");
      assert.equal(stdout, `stored 4\ncritical overpressure\n${"rest reading\n".repeat(3)}`, stderr);
      assert.equal((await broker.request("GET", "/v1/subscriptions/python")).body.status.backlog, 0);
      assert.match((await run("wrong")).stderr, /^401: The token/);
    },
  );
});
