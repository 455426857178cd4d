import assert from "node:assert/strict";
import { test } from "node:test";
import { guardedBroker } from "../access/rig.js";

test("the former names of methods still do their work", async (t) => {
  const { admin } = await guardedBroker(t, { links: { sites: { accept: {} } } });
  const client = await admin.connect();
  await client.publish("net", { type: "link.down", alarmkey: "r1" });
  assert.equal((await client.acknowledge("r1")).state, "acknowledged");
  assert.equal((await client.unacknowledge("r1")).state, "firing");
  assert.equal((await client.comment("r1", "On my way.")).comments[0].comment, "On my way.");
  assert.equal((await client.ask({ read: ["modes"] })).replies[0].outcome, "done");

  await client.tokens.enrol({ site: "oslo" });
  assert.equal((await client.tokens.sites())[0].site, "oslo");
  await client.tokens.revokeSite("oslo");
  assert.deepEqual(await client.tokens.enrolments(), []);
});
