import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "../support/serve.js";
import { holds, ids, idsAt, publish, reaches, records, routine } from "./rig.js";

test("a link carries both ways, keeps origins, and sends what waited through an outage, the alarm first", async (t) => {
  const accept = { token: "s3cret", map: "site.{site}.*", export: ["site.{site}.orders"] };
  const hq = await serve({ name: "hq", auth: { adminToken: "admin" }, links: { sites: { accept } } }, { t });
  await publish(hq, "site.oslo.orders", { type: "order", id: "early" });
  const up = { url: hq.url, token: "s3cret", export: ["*"] };
  const oslo = await serve({ name: "oslo", links: { up } }, { t });
  await publish(oslo, "alerts", routine(10));
  await holds(hq, "site.oslo.alerts", ids(10));
  await holds(oslo, "orders", ["early"]);
  assert.deepEqual((await records(hq, "site.oslo.alerts"))[3].origin, (await records(oslo, "alerts"))[3].origin);
  await reaches(oslo, "up", { state: "up", peer: "hq", backlog: 0 });

  await hq.kill();
  await publish(oslo, "alerts", routine(5000, 10));
  await publish(oslo, "alerts", { type: "fire", id: "fire", severitynumber: 21 });
  await oslo.restart("SIGKILL");
  await reaches(oslo, "up", { state: "down", backlog: 5001 });
  await hq.start();
  await holds(hq, "site.oslo.alerts", [...ids(10), "fire", ...ids(5000, 10)]);
  await reaches(oslo, "up", { state: "up", backlog: 0 });
  assert.deepEqual(await idsAt(hq, "site.oslo.orders"), ["early"]);
});
