import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { commands } from "../../dist/cli/commands.js";
import { cliFor } from "../support/cli.js";
import { eventually } from "../support/eventually.js";
import { serve } from "../support/serve.js";

const broker = await serve({ name: "hq", auth: { adminToken: "a-token-for-the-cli-tests-0123456789" } });
const cli = cliFor(broker);

test("it knows its version and its commands, and misuse is status 2", async () => {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url)));
  assert.equal(await cli.ok(["--version"]), `${version}\n`);
  const help = await cli.ok(["--help"]);
  for (const { name } of commands) assert.match(help, new RegExp(`^  ${name} `, "m"));
  assert.match(await cli.refused(2, ["stauts"]), /Did you mean status/);
  assert.match(await cli.refused(2, ["tail", "a", "--count", "x"]), /whole number/);
  assert.match(await cli.refused(2, ["status", "--url", "ftp://127.0.0.1"]), /http/);
});

test("a flag wins over the environment, before or after the command, and a token is never echoed", async () => {
  const env = { TOCSIN_TOKEN: "not-the-token" };
  assert.doesNotMatch(await cli.refused(1, ["status"], { env }), /not-the-token/);
  assert.match(await cli.refused(1, ["status"], { env: { TOCSIN_TOKEN: "" } }), /TOCSIN_TOKEN/);
  assert.equal((await cli.json(["--token", broker.token, "status"], { env })).name, "hq");
  assert.doesNotMatch(await cli.ok(["status", "--help"], { env }), /not-the-token/);
});

test("tail and pub carry on through a restart of the broker", async () => {
  const tail = cli.start(["tail", "steady", "--from", "earliest", "--count", "2", "--json"]);
  const pub = cli.start(["pub", "steady", "--json"]);
  pub.child.stdin.write('{"type":"before"}\n');
  await eventually(() => assert.match(tail.output.stdout, /before/));
  await broker.kill();
  pub.child.stdin.end('{"type":"after"}\n');
  await eventually(() => assert.match(tail.output.stderr, /Lost the broker/));
  await broker.start();
  assert.equal((await pub.ended).code, 0);
  assert.deepEqual((await tail.ended).stdout.match(/before|after/g), ["before", "after"]);
});

test("with no broker there, it says how to start one", async () => {
  await broker.kill();
  for (const args of [["status"], ["pub", "a", "--type", "t"], ["tail", "a"]]) {
    const complaint = await cli.refused(1, args);
    assert.ok(complaint.includes(broker.url) && complaint.includes("tocsin serve"), complaint);
  }
});
