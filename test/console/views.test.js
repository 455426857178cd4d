import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { eventually } from "../support/eventually.js";
import { scratch } from "../support/scratch.js";
import { launch, program } from "../support/serve.js";
import { audit, needsBrowser, openConsole } from "./browser.js";

/** Each view, and words that it shows only once it has the demo's data. */
const views = {
  network: "below oslo",
  overview: "On battery",
  "alarms?by=site&open=.depot": "On battery",
  "alarms?tab=silences": "tocsin alarms silence",
  "events?filter=severitynumber>9": "On battery",
  "events?tab=history&filter=severitynumber>9": "On battery",
  subscriptions: "tickets",
  "subscriptions?name=billing": "1 attempt",
  entities: "at depot",
  contracts: "90% in 1s",
  access: "source = '/rig'",
  "access?tab=policies": "None is",
  "access?tab=audit": "subscriptions/tickets",
};

test("every view of the demo network passes axe, light on a desk and dark on a phone", needsBrowser, async (t) => {
  const temporary = scratch();
  const demo = launch([process.execPath, program, "demo", "--sites", "--listen", "127.0.0.1:0"], {
    env: { TMPDIR: temporary },
  });
  t.after(() => demo.child.kill());
  const url = await eventually(() => /The console: (\S+)/.exec(demo.output.stdout)[1], 120_000);
  const page = await openConsole(t, { url });

  for (const [view, words] of Object.entries(views)) {
    await page.goto(`${url}/#/${view}`);
    await page.sees(words, page.getByRole("main"));
    for (const [colorScheme, width] of [
      ["dark", 375],
      ["light", 1280],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
      await audit(page);
    }
  }

  await page.goto(`${url}/#/events?filter=type='power.lost'`);
  await page.getByRole("link", { name: "power.lost" }).first().press("Enter");
  await page.sees(/Entered at depot.*Through oslo.*Stored at hq/, page.drawer);
  await page.keyboard.press("Escape");
  assert.match(await page.locator(":focus").innerText(), /power.lost/);

  await page.visit("Entities");
  await page
    .row("checkout")
    .getByRole("img", { name: /Failures in this period: [1-9]/ })
    .waitFor();
  await page.row("checkout").getByTitle("ready from").first().waitFor({ state: "attached" });

  await page.visit("Contracts");
  await page.sees(/^median .*, 99% in /, page.row("payments"));
  page.once("dialog", (question) => question.accept());
  await page.push("Switch operation to idle");
  await page.getByRole("button", { name: "Switch operation to drilling" }).waitFor();
  assert.equal((await (await fetch(`${url}/v1/items/operation`)).json()).status.mode, "idle");

  demo.child.kill("SIGINT");
  assert.equal((await demo.ended).code, 0);
  assert.deepEqual(readdirSync(temporary), []);
});
