import assert from "node:assert/strict";
import { test } from "node:test";
import { seedsOf } from "./seeds.js";
import { replacePlatform } from "./together/platform.js";
import { Play } from "./together/play.js";
import { judge } from "./together/verdict.js";

const healingSeconds = 240;

/** Every promise must come to hold, and still hold a while later. */
async function simulate(seed, playSeconds = 40) {
  const play = new Play(seed);
  replacePlatform(play.world, play.lan);
  await play.run(playSeconds);
  for (let [seconds, calm] = [0, 0]; calm < 2; seconds += 10) {
    await play.world.run("10s");
    const failure = await judge(play).catch((error) => error);
    calm = failure ? 0 : calm + 1;
    if (!failure || seconds < healingSeconds) continue;
    const again = `To repeat it: SEEDS=${seed} npm test -- sim/together`;
    throw Object.assign(new Error(`${failure.message}\n${again}\n${play.diary.join("\n")}`), { stack: undefined });
  }
  return play;
}

for (const seed of seedsOf(process.env.SEEDS ?? "1-3")) {
  test(`seed ${seed}: all the features keep their promises together`, async (t) => {
    const { acknowledged, counts } = await simulate(seed);
    t.diagnostic(JSON.stringify({ events: acknowledged.length, ...counts }));
    assert.ok(acknowledged.length > 0);
    for (const what of ["crashes", "revocations", "reads under a role", "lines", "traces", "multicast"])
      assert.ok(counts[what] > 0, `The play had no ${what}.`);
  });
}

test("a seed gives the same play every time", async () => {
  const [one, other] = [await simulate(99, 20), await simulate(99, 20)];
  assert.deepEqual([one.diary, one.ledgers], [other.diary, other.ledgers]);
});
