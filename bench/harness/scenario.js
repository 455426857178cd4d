// Runs one scenario in a process of its own, so that whatever becomes of it, the others still run.
import { judge } from "./report.js";
import { Rig } from "./rig.js";

const { name, quick, repeats } = JSON.parse(process.argv[2]);
// Exiting, unlike dying of the signal, lets the rig remove its processes and directories.
for (const cause of ["SIGINT", "SIGTERM", "disconnect"]) process.on(cause, () => process.exit(1));

const rig = new Rig(quick, repeats);
const result = {};
try {
  const { summary, run } = await import(`../${name}.js`);
  result.summary = summary;
  result.figures = (await run(rig)).map((figure) => judge(figure, quick));
} catch (error) {
  console.error(error.stack);
  result.error = error.message;
}
await rig.clear();
process.send(result, () => process.exit());
