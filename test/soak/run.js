// npm run soak -- [--minutes 30] [--seed N] [--rate EVENTS_A_SECOND] [--gap SECONDS_BETWEEN_FAULTS]
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { soak } from "./soak.js";

const defaults = { minutes: 30, seed: Date.now() % 1e6, rate: 60, gap: 4 };

function readFlags() {
  const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: "string" }]));
  const flags = { ...defaults };
  for (const [name, text] of Object.entries(parseArgs({ options }).values)) {
    flags[name] = Number(text);
    if (!(flags[name] > 0 && Number.isFinite(flags[name])))
      throw new Error(`--${name} takes a number above 0, not "${text}".`);
  }
  return flags;
}

let flags;
try {
  flags = readFlags();
} catch (error) {
  console.error(`${error.message}\nThe flags are --${Object.keys(defaults).join(", --")}.`);
  process.exit(2);
}

const undo = [];
async function finish(status) {
  for (const step of undo.splice(0).reverse()) await step();
  process.exit(status);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => finish(1));

const { minutes, seed, rate, gap } = flags;
const keep = join(tmpdir(), `tocsin-soak-${seed}`);
const note = (text) => console.log(`${(performance.now() / 1000).toFixed(1).padStart(7)} s  ${text}`);
console.log(`Seed ${seed}, for ${minutes} minutes.`);
try {
  const options = { ms: minutes * 60_000, seed, perSecond: rate, gapMs: gap * 1000, keep, note };
  const { events, deliveries, beside, faults, memory, broken } = await soak(
    { after: (step) => undo.push(step) },
    options,
  );
  console.log(`\n${events} events were acknowledged, and ${deliveries} delivered. Faults: ${JSON.stringify(faults)}`);
  console.log(`Beside them: ${JSON.stringify(beside)}`);
  if (faults["full disk"] === 0)
    console.log("No disk was filled. To mount small ones, run it as root or under `unshare -rm`.");
  for (const [name, marks] of Object.entries(memory))
    console.log(
      `${name}, lowest in each third of its life: ${marks ? JSON.stringify(marks) : "too short a life to tell"}`,
    );
  console.log(
    broken.length === 0 ? "Every promise held." : `BROKEN:\n${broken.join("\n")}\nThe stores are in ${keep}.`,
  );
  await finish(broken.length === 0 ? 0 : 1);
} catch (error) {
  console.error(error);
  await finish(1);
}
