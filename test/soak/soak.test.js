import assert from "node:assert/strict";
import { test } from "node:test";
import { soak } from "./soak.js";

test("a short soak of four real brokers breaks no promise", async (t) => {
  const undo = [];
  t.after(async () => {
    for (const step of undo.reverse()) await step();
  });
  const options = { ms: 10_000, seed: 1, perSecond: 60, gapMs: 700 };
  const { events, beside, faults, broken } = await soak({ after: (step) => undo.push(step) }, options);
  assert.deepEqual(broken, []);
  assert.ok(events > 0 && beside.revoked > 0 && beside.lines > 0 && beside.traces > 0 && faults.kill > 0);
});
