// npm run bench [-- NAME...] [--quick] [--json]. Every other file in this folder is a scenario: see docs/benchmarks.md.
import { readdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { describeMachine } from "./harness/machine.js";
import { formatFigures, judge } from "./harness/report.js";
import { Rig } from "./harness/rig.js";

const known = readdirSync(new URL(".", import.meta.url))
  .filter((file) => file.endsWith(".js") && file !== "run.js")
  .map((file) => file.slice(0, -".js".length))
  .sort();

function misuse(message) {
  console.error(`${message}\nUsage: npm run bench -- [${known.join("|")}]... [--quick] [--json]`);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({ allowPositionals: true, options: { quick: { type: "boolean" }, json: { type: "boolean" } } });
  } catch (error) {
    return misuse(error.message);
  }
}

const { values, positionals } = readArguments();
const quick = values.quick === true;
for (const name of positionals) if (!known.includes(name)) misuse(`There is no scenario "${name}".`);
// Exiting, unlike dying of the signal, lets the rig remove its processes and directories.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const say = values.json ? console.error : console.log;
const machine = describeMachine();
say(machine.join("\n"));
if (quick) say("This is a quick run. It shows that the scenarios work, and is too small to be judged by the targets.");

const scenarios = [];
for (const name of positionals.length > 0 ? positionals : known) {
  const rig = new Rig(quick);
  try {
    const scenario = await import(`./${name}.js`);
    say(`\n${name}: ${scenario.summary}`);
    const figures = (await scenario.run(rig)).map((figure) => judge(figure, quick));
    say(formatFigures(figures));
    scenarios.push({ name, figures });
  } catch (error) {
    say(`  FAILED: ${error.stack}`);
    scenarios.push({ name, figures: [], error: error.message });
  } finally {
    await rig.clear();
  }
}

const failed = scenarios.filter(({ error }) => error).map(({ name, error }) => `FAILED ${name}: ${error}`);
const missed = scenarios.flatMap(({ name, figures }) =>
  figures.filter(({ verdict }) => verdict === "missed").map((figure) => `MISSED ${name}: ${figure.name}`),
);
const faults = [...failed, ...missed];
say(`\n${faults.join("\n") || (quick ? "Every scenario ran." : "No target was missed.")}`);
if (values.json) console.log(JSON.stringify({ machine, quick, scenarios }));
process.exit(faults.length > 0 ? 1 : 0);
