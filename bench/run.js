// npm run bench. Every other file in this folder is a scenario: see docs/benchmarks.md.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { describeMachine, now } from "./harness/machine.js";
import { writeToPage } from "./harness/page.js";
import { formatFigures } from "./harness/report.js";

const known = readdirSync(new URL(".", import.meta.url))
  .filter((file) => file.endsWith(".js") && file !== "run.js")
  .map((file) => file.slice(0, -".js".length))
  .sort();

function misuse(message) {
  console.error(
    `${message}\nUsage: npm run bench -- [${known.join("|")}]... [--quick] [--json] [--write] [--repeats N] [--limit SECONDS]`,
  );
  process.exit(2);
}

function readArguments() {
  try {
    const [flag, number] = [{ type: "boolean" }, (value) => ({ type: "string", default: value })];
    const options = { quick: flag, json: flag, write: flag, repeats: number("5"), limit: number("600") };
    return parseArgs({ allowPositionals: true, options });
  } catch (error) {
    return misuse(error.message);
  }
}

const { values, positionals } = readArguments();
const quick = values.quick === true;
for (const name of positionals) if (!known.includes(name)) misuse(`There is no scenario "${name}".`);
const [repeats, limit] = [Number(values.repeats), Number(values.limit)];
if (!(repeats >= 1 && limit >= 1)) misuse("--repeats and --limit each take a number, 1 or more.");
if (quick && values.write) misuse("The figures of a quick run are not fit for the page. Leave out --quick or --write.");

async function runScenario(name) {
  const child = fork(new URL("harness/scenario.js", import.meta.url), [JSON.stringify({ name, quick, repeats })]);
  let result = { error: "Its process ended early." };
  child.on("message", (message) => {
    result = message;
  });
  const timer = setTimeout(() => {
    result = { error: `It took more than ${limit} s.` };
    child.kill();
    setTimeout(() => child.kill("SIGKILL"), 5000);
  }, limit * 1000);
  await once(child, "close");
  clearTimeout(timer);
  return { name, figures: [], ...result };
}

const say = values.json ? console.error : console.log;
const machine = describeMachine();
say(machine.join("\n"));
if (quick) say("This is a quick run. It shows that the scenarios work, and is too small to be judged by the targets.");

const scenarios = [];
for (const name of positionals.length > 0 ? positionals : known) {
  const began = now();
  const scenario = await runScenario(name);
  say(`\n${name} (${Math.round((now() - began) / 1000)} s): ${scenario.summary ?? ""}`);
  say(scenario.error ? `  FAILED: ${scenario.error}` : formatFigures(scenario.figures));
  if (values.write && !scenario.error) writeToPage(scenario, machine.join(" "));
  scenarios.push(scenario);
}

const failed = scenarios.filter(({ error }) => error).map(({ name, error }) => `FAILED ${name}: ${error}`);
const missed = scenarios.flatMap(({ name, figures }) =>
  figures.filter(({ verdict }) => verdict === "missed").map((figure) => `MISSED ${name}: ${figure.name}`),
);
const faults = [...failed, ...missed];
say(`\n${faults.join("\n") || (quick ? "Every scenario ran." : "No target was missed.")}`);
if (values.json) console.log(JSON.stringify({ machine, quick, scenarios }));
process.exit(faults.length > 0 ? 1 : 0);
