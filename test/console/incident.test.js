import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../support/eventually.js";
import { serve } from "../support/serve.js";
import { audit, needsBrowser, openConsole } from "./browser.js";

const down = (subject, more) => ({ type: "link.down", subject, alarmkey: subject, severitynumber: 21, ...more });

test("an operator works through an incident", needsBrowser, async (t) => {
  const hq = await serve({ name: "hq" }, { t });
  const publish = (events) => hq.request("POST", "/v1/channels/network/events", events);
  const get = async (path) => (await hq.request("GET", `/v1/${path}`)).body;
  const page = await openConsole(t, hq);
  await page.sees("Nothing is wrong");
  await page.sees("tocsin pub network");

  await publish([down("core-1"), down("edge-1", { severitynumber: 17 }), down("edge-2", { severitynumber: 17 })]);
  await page.sees("3 active alarms");
  await page.sees("1 critical");
  assert.equal(await page.title(), "(3) Overview · hq");

  await page.getByRole("link", { name: "link.down · core-1" }).click();
  await page.drawer.getByLabel("Comment").fill("On my way");
  await page.push("Acknowledge", page.drawer);
  await page.sees(/acknowledged by/, page.drawer.getByRole("list"));
  assert.equal((await get("alarms/core-1")).acknowledged.comment, "On my way");
  await audit(page);
  await page.keyboard.press("Escape");

  await page.getByLabel("Filter").fill("subject LIKE");
  await page.sees("is not valid at column");
  await page.getByLabel("Filter").fill("subject LIKE 'edge-%'");
  await page.row("core-1").waitFor({ state: "detached" });
  await page.getByLabel("Select all shown").check();
  await page.push("Acknowledge");
  await page.sees("2 alarms acknowledged.");
  await page.push("Silence by filter…");
  await page.sees("It would hide 2 alarms now");
  await audit(page);
  await page.push("Silence", page.drawer);
  await page.sees("No alarm matches");
  await eventually(async () =>
    assert.deepEqual(
      (await get("alarms?muted=true")).items.map(({ key, state }) => `${key} ${state}`),
      ["edge-1 acknowledged", "edge-2 acknowledged"],
    ),
  );
});
