import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { scratch } from "../support/scratch.js";
import { serve, tocsin } from "../support/serve.js";
import { config, observe, stores } from "./store.js";

for (const version of readdirSync(stores)) {
  const read = (name) => readFileSync(new URL(`${version}/${name}`, stores));
  const seen = JSON.parse(read("seen.json"));

  async function assertWhole(t, directory) {
    const broker = await serve(config, { t, directory });
    assert.deepEqual(await observe(broker, Object.keys(seen.specs)), seen);
    const next = await broker.request("POST", "/v1/channels/network/events", { type: "new" });
    assert.equal(next.body.first, 24);
    assert.deepEqual(
      broker.log.filter(({ level }) => level === "error"),
      [],
    );
  }

  test(`the store that ${version} wrote opens with all that it held, and takes more`, async (t) => {
    const directory = scratch();
    mkdirSync(join(directory, "data"));
    writeFileSync(join(directory, "data", "tocsin.db"), gunzipSync(read("tocsin.db.gz")));
    await assertWhole(t, directory);
  });

  test(`so does the backup that ${version} took`, async (t) => {
    const directory = scratch();
    writeFileSync(join(directory, "backup"), gunzipSync(read("backup.gz")));
    const { code, stderr } = await tocsin(["restore", "backup", "--data", "data"], { cwd: directory });
    assert.equal(code, 0, stderr);
    await assertWhole(t, directory);
  });
}
