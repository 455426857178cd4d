import { createHash } from "node:crypto";
import { check, unsettled } from "./checks.js";
import { Story } from "./story.js";

const healingSeconds = 300;

async function heal(story) {
  for (let [seconds, calm] = [0, 0]; calm < 2; seconds += 4) {
    await story.world.run("4s");
    const reason = await unsettled(story);
    calm = reason ? 0 : calm + 1;
    if (reason && seconds > healingSeconds) throw new Error(`It did not converge: ${reason}.`);
  }
}

/** Until every broker takes all that has happened so far to be settled. */
async function rest({ world, living }) {
  const { wall, mono } = world.clock.now();
  const isBehind = (node) => Date.parse(node.routing.tree.status().settled) - node.skewMs < wall;
  while (living.some(isBehind)) {
    if (world.clock.now().mono - mono > 2000 * healingSeconds)
      throw new Error(`${living.find(isBehind).name} never settled.`);
    await world.run("10s");
  }
}

/** Runs one seed to its end and checks it. A failure says how to run it again. */
export async function simulate(seed, { acts = 1, ...options }) {
  const story = new Story(seed, options);
  try {
    await story.build();
    for (let act = 0; act < acts; act++) {
      if (act > 0) await rest(story);
      await story.play();
      await heal(story);
    }
    const deliveries = await check(story);
    const hash = createHash("sha256");
    for (const node of story.living) {
      story.tally(node);
      hash.update(`${node.name} ${node.parent()} ${await node.ids("alerts")}\n`);
    }
    return { events: story.events.length, deliveries, ...story.counts, digest: hash.digest("hex").slice(0, 12) };
  } catch (error) {
    const again = `SEEDS=${seed} BROKERS=${story.size} ACTS=${acts} npm test -- sim/tree`;
    throw Object.assign(
      new Error(`Seed ${seed}: ${error.message}\nTo repeat it: ${again}\n${story.diary.join("\n")}`),
      { story },
    );
  }
}
