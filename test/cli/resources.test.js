import assert from "node:assert/strict";
import { after, test } from "node:test";
import { cliFor } from "../support/cli.js";
import { serve } from "../support/serve.js";

const broker = await serve();
after(() => broker.kill());
const cli = cliFor(broker);

const fetched = (name) => broker.request("GET", `/v1/subscriptions/${name}`);
const applying = (input, env) => [["apply", "-f", "-"], { input, env }];

test("a whole config file is applied, less its settings, and can be listed and deleted", async () => {
  const config = `name: hq
subscriptions:
  tickets: { channel: network, rate: "\${RATE}" }
channels:
  network: { retention: { age: 2d } }
`;
  const first = await cli.run(["apply", "-f", cli.file("tocsin.yaml", config)], { env: { RATE: "400/min" } });
  assert.equal(first.stdout, "channels/network created\nsubscriptions/tickets created\n");
  assert.match(first.stderr, /Not applied.*: name\./);
  const second = await cli.json(["apply", "-f", "tocsin.yaml"], { env: { RATE: "5/s" } });
  assert.deepEqual(second.items.at(-1), { kind: "subscriptions", name: "tickets", result: "updated" });
  assert.equal((await fetched("tickets")).body.spec.rate, "5/s");

  assert.match(await cli.ok(["get", "subscriptions"]), /^SUBSCRIPTION +CHANNEL +STATE.*\ntickets +network +active/);
  assert.equal(await cli.ok(["delete", "subscription", "tickets"]), "subscriptions/tickets deleted\n");
  assert.match(await cli.refused(1, ["get", "subscriptions", "tickets"]), /tickets/);
  assert.match(await cli.refused(2, ["get", "subscriptons"]), /Did you mean "subscriptions"/);
});

test("whatever get prints, apply reads back as the same spec", async () => {
  const plain = { channel: "a.*", template: { data: { on: "yes", code: "007", bell: "\x07\u009b\tx\ny" } } };
  const withReference = { ...plain, filter: `subject = '\${HOME}'` };
  const forms = [
    [["007"], withReference],
    [["--yaml"], withReference],
    [["007", "--json"], plain],
    [["--json"], plain],
  ];
  for (const [form, spec] of forms) {
    await broker.request("PUT", "/v1/subscriptions/007", spec);
    const printed = await cli.ok(["get", "subscriptions", ...form]);
    await broker.request("DELETE", "/v1/subscriptions/007");
    await cli.ok(...applying(printed));
    assert.deepEqual((await fetched("007")).body.spec, spec, printed);
  }
});

test("a bad spec is named by its line, and keeps the good ones before it out too", async () => {
  const text = "subscriptions:\n  good: { channel: a }\n  bad:\n    channel: a\n    rate: 400/m\n";
  const complaint = await cli.refused(1, ["apply", "-f", cli.file("bad.yaml", text)]);
  assert.match(complaint, /bad\.yaml:5:11 subscriptions\.bad\.rate: "400\/m" has no known unit.* Nothing was applied/);
  assert.equal((await fetched("good")).status, 404);
  assert.match(
    await cli.refused(1, ...applying("subscription:\n  a: {}\n")),
    /stdin:1:1 .*Did you mean "subscriptions"/,
  );
});

test("what only the broker can refuse is also named by its line, with what was applied before it", async () => {
  const text = "subscriptions:\n  early: { channel: a }\n  late:\n    channel: a\n    filter: type = = 1\n";
  const complaint = await cli.refused(1, ...applying(text));
  assert.match(complaint, /stdin:5:13 subscriptions\.late\.filter: (?!filter).* Only 1 resource had been applied/);
});
