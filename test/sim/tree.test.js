import assert from "node:assert/strict";
import { test } from "node:test";
import { simulate } from "./run.js";
import { seedsOf } from "./seeds.js";

const { SEEDS, BROKERS = 200, ACTS = 1 } = process.env;

const runs = SEEDS
  ? seedsOf(SEEDS).map((seed) => [seed, { brokers: Number(BROKERS), acts: Number(ACTS) }])
  : [
      [1, { brokers: 200 }],
      [2, { brokers: 200 }],
      [3, { brokers: 24, acts: 2 }],
    ];

for (const [seed, options] of runs) {
  test(`seed ${seed}: ${options.brokers} brokers lose, repeat and reorder nothing, and converge`, async (t) => {
    const outcome = await simulate(seed, options);
    t.diagnostic(JSON.stringify(outcome));
    // Some seeds happen to draw no fault of a kind. Those that always run must have had them all.
    for (const count of SEEDS ? [] : ["deliveries", "crashes", "partitions", "moves", "duplicates"])
      assert.ok(outcome[count] > 0, `no ${count}`);
  });
}

test("a seed gives the same run every time", { skip: SEEDS !== undefined }, async () => {
  const small = { brokers: 12, seconds: 15 };
  assert.deepEqual(await simulate(99, small), await simulate(99, small));
});
