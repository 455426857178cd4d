import assert from "node:assert/strict";
import { closeSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { cliFor } from "../support/cli.js";
import { eventually } from "../support/eventually.js";
import { serve } from "../support/serve.js";

const broker = await serve();
after(() => broker.kill());
const cli = cliFor(broker);

const read = (channel, query = "") => broker.request("GET", `/v1/channels/${channel}/events?limit=10000${query}`);
const stored = async (channel, query) => (await read(channel, query)).body.items.map(({ event }) => event);
const padded = (index) =>
  JSON.stringify({ type: "t", id: `e${index}`, severitynumber: index % 997 ? 9 : 21, data: "x".repeat(1000) });
const large = Array.from({ length: 6000 }, (_, index) => padded(index));

test("a pretty-printed file from PowerShell is stored with its numbers as written", async () => {
  const text = '\ufeff{\r\n  "type": "counter",\r\n  "data": { "n": 9007199254740993, "f": 1.10, "s": "snø" }\r\n}\r\n';
  const said = await cli.ok(["pub", "exact", cli.file("event.json", Buffer.from(text, "utf16le"))]);
  assert.equal(said, "Stored 1 event in exact, at position 1.\n");
  assert.ok((await read("exact")).text.includes('"data":{"n":9007199254740993,"f":1.10,"s":"snø"}'));
});

test("a large file keeps its order although it holds alarms, shows progress, and is harmless to send again", async () => {
  const { code, stdout, stderr } = await cli.run([
    "pub",
    "large",
    cli.file("large.ndjson", large.join("\n")),
    "--json",
  ]);
  assert.equal(code, 0, stderr);
  assert.deepEqual(JSON.parse(stdout), { accepted: 6000, duplicates: 0, first: 1, last: 6000 });
  assert.match(stderr, /^Checking: \d+% of [\s\S]*^Publishing: \d+% of /m);
  const ids = (await stored("large")).map(({ id }) => id);
  assert.deepEqual(
    ids,
    Array.from(large.keys(), (index) => `e${index}`),
  );
  assert.match(await cli.ok(["pub", "large", "large.ndjson"]), /Stored 0 events.* Left out 6,000 duplicates/);
});

test("a bad last line keeps the whole of a large file out", async () => {
  const { code, stderr } = await cli.run([
    "pub",
    "whole",
    cli.file("bad.ndjson", `${large.join("\n")}\n\n{"data":1}\n`),
  ]);
  assert.equal(code, 1);
  assert.match(stderr, /tocsin: bad\.ndjson, line 6002: .*no "type".* Nothing was stored\.\n$/);
  assert.deepEqual(await stored("whole"), []);
});

test("a file on standard input is read from where the shell left it", async () => {
  const descriptor = openSync(join(cli.cwd, cli.file("titled.ndjson", `title\n${large.join("\n")}`)));
  readSync(descriptor, Buffer.alloc("title\n".length));
  const result = await cli.json(["pub", "titled"], { stdio: [descriptor, "pipe", "pipe"] });
  closeSync(descriptor);
  assert.equal(result.accepted, 6000);
});

test("a pipe is sent as it trickles, and a bad line ends it with an exact account", async () => {
  const { child, ended } = cli.start(["pub", "trickle", "-"]);
  child.stdin.write('{"type":"first"}\n');
  await eventually(async () => assert.equal((await stored("trickle")).length, 1));
  child.stdin.write('{"type":"second"}\noops\n{"type":"never"}\n');
  const { code, stderr } = await ended;
  assert.equal(code, 1);
  assert.match(stderr, /standard input, line 3: "oops" is not an event.* The 2 events before it are stored/);
  assert.deepEqual(
    (await stored("trickle")).map(({ type }) => type),
    ["first", "second"],
  );
});

test("the broker's refusal ends a pipe that is still open", async () => {
  const { child, ended } = cli.start(["pub", "tocsin.audit"]);
  child.stdin.write('{"type":"forged"}\n');
  const { code, stderr } = await ended;
  assert.equal(code, 1);
  assert.match(stderr, /Nothing was stored/);
});

test("flags raise an alarm and clear it", async () => {
  const alarm = ["pub", "flags", "--type", "link.down", "--alarmkey", "r1/eth0", "--source", "/noc"];
  await cli.ok([
    ...alarm,
    "--severity",
    "Critical",
    "--subject",
    "r1",
    "--id",
    "a1",
    "--data",
    '{"n": 9007199254740993}',
  ]);
  await cli.ok([...alarm, "--clear", "--severity", "5", "--data", "[ok] back again"]);
  const [raised, cleared] = await stored("flags");
  assert.deepEqual([raised.id, raised.source, raised.subject, raised.severitynumber], ["a1", "/noc", "r1", 21]);
  assert.ok((await read("flags")).text.includes('{"n":9007199254740993}'));
  assert.deepEqual(
    [cleared.alarmkey, cleared.alarmstate, cleared.severitynumber, cleared.data],
    ["r1/eth0", "cleared", 5, "[ok] back again"],
  );
});

test("mistakes on the command line are named", async () => {
  const mistakes = [
    [2, ["--type", "t", "--severity", "25"], /1 to 24, or trace/],
    [2, ["--type", "t", "--data", "{port:7}"], /--data is not valid JSON.*single quotes/],
    [2, ["--type", "t", "--clear"], /--clear needs --alarmkey/],
    [2, ["--data", "1"], /--data needs --type/],
    [2, ["x.json", "--type", "t"], /cannot go with a file/],
    [1, ["missing.json"], /missing\.json cannot be read: there is no such file/],
  ];
  for (const [status, args, reason] of mistakes) assert.match(await cli.refused(status, ["pub", "x", ...args]), reason);
});
