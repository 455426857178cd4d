import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium } from "../test/support/chromium.js";
import { now } from "./harness/machine.js";
import { figure, percentile } from "./harness/report.js";
import { until } from "./harness/rig.js";

export const summary = "the console in Chromium, with 50,000 alarms open and 10,000 events/s arriving";

/** What is clicked, in turn, and what must then appear. */
const tour = [
  ["Alarms", "tbody tr:nth-child(100)"],
  ["Events", ".time"],
  ["Subscriptions", ".spark"],
  ["Overview", "tbody tr:nth-child(6)"],
];

export async function run(rig) {
  const [alarms, perSecond, rounds] = rig.size([50_000, 10_000, 3], [2000, 500, 1]);
  const broker = await rig.broker();
  const raiser = await rig.client(broker, new URL("harness/alarm-jobs.js", import.meta.url));
  await raiser.run("storm", { alarms, count: alarms });
  await broker.subscribe("all", { channel: "bench" });
  const [publisher] = await Promise.all([rig.client(broker), rig.consumer(broker, "all")]);
  const stored = async () => (await broker.request("GET", "/v1/channels/bench")).status.last;

  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    const loaded = await page.goto(broker.url);
    await page.getByText(`${alarms.toLocaleString("en-US")} active alarms`).waitFor({ timeout: 120_000 });
    await page.evaluate(() => {
      window.lags = [];
      const probe = (due) =>
        setTimeout(() => window.lags.push(Math.max(0, performance.now() - due)) && probe(performance.now() + 20), 20);
      probe(performance.now() + 20);
    });
    void publisher.run("pace", { channel: "bench", count: perSecond * 600, perSecond });
    await until("the storm", async () => (await stored()) > alarms + perSecond, 100);

    const before = { at: now(), events: await stored() };
    const switches = [];
    for (let round = 0; round < rounds; round++) {
      for (const [view, sign] of tour) {
        const began = now();
        await page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view }).click();
        await page.locator(`h1:text-is("${view}") ~ * ${sign}`).first().waitFor();
        switches.push(now() - began);
        await sleep(rig.size(3000, 500));
      }
    }
    const rate = (((await stored()) - before.events) / (now() - before.at)) * 1000;
    const { lags, heap } = await page.evaluate(() => ({ lags: window.lags, heap: performance.memory.usedJSHeapSize }));
    assert.equal(await page.getByRole("alert").count(), 0);
    return [
      figure("page, compressed", "kB", [Number(loaded.headers()["content-length"]) / 1000], { target: { under: 200 } }),
      figure("arriving meanwhile", "events/s", [rate]),
      figure("from a click to a view with its data", "ms", switches, { target: { under: 1000 } }),
      figure("wait for the page's thread, 99th percentile", "ms", [percentile(lags, 0.99)], { target: { under: 100 } }),
      figure("wait for the page's thread, longest", "ms", [Math.max(...lags)]),
      figure("page's heap", "MB", [heap / 1e6]),
    ];
  } finally {
    await browser.close();
  }
}
