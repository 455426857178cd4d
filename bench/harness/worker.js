// A client in a process of its own. It runs the functions of one module when the rig asks.
// The client is the SDK, unless the module has a `connect` of its own.
import { connect } from "../../dist/client/index.js";

const [url, moduleUrl, token] = process.argv.slice(2);
const jobs = await import(moduleUrl);
const client = await (jobs.connect ?? connect)(url, { token: token || undefined });

process.on("disconnect", () => process.exit());
process.on("message", async ({ id, job, options }) => {
  try {
    process.send({ id, result: await jobs[job](client, options) });
  } catch (error) {
    process.send({ id, error: error.stack });
  }
});
process.send({ id: 0 });
