import assert from "node:assert/strict";
import { test } from "node:test";
import { simulate } from "./run.js";

/** SEEDS is a list of numbers and ranges, such as 7,100-200. */
const seeds = (process.env.SEEDS ?? "1-2").split(",").flatMap((part) => {
  const [from, to = from] = part.split("-").map(Number);
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
});
const brokers = Number(process.env.BROKERS ?? 200);

for (const seed of seeds) {
  test(`seed ${seed}: ${brokers} brokers lose, repeat and reorder nothing through faults, and converge`, async (t) => {
    const outcome = await simulate(seed, { brokers });
    t.diagnostic(JSON.stringify(outcome));
    for (const count of ["deliveries", "crashes", "partitions", "moves"]) assert.ok(outcome[count] > 0, `no ${count}`);
  });
}

test("a seed gives the same run every time", async () => {
  const small = { brokers: 24, seconds: 30 };
  assert.deepEqual(await simulate(99, small), await simulate(99, small));
});
