import assert from "node:assert/strict";
import { test } from "node:test";
import { meanEventBytes } from "../../bench/harness/events.js";
import { figure, formatFigures, judge } from "../../bench/harness/report.js";

test("a figure is judged by its median, and a miss is said plainly", () => {
  const rate = figure("rate", "events/s", [150_000, 90_000, 99_000], { target: { atLeast: 100_000 } });
  const delay = figure("delay", "ms", [1, 2, 4, 50], { target: { under: 10 } });
  const [missed, met] = formatFigures([judge(rate, false), judge(delay, false)]).split("\n");
  assert.match(missed, /99,000 events\/s +\(90,000 to 150,000, n=3\) +target at least 100,000 events\/s: MISSED$/);
  assert.match(met, / 3 ms .*target under 10 ms: met$/);
  assert.equal(judge(delay, true).verdict, "not judged");
});

test("the events are as large as the targets assume", () => {
  assert.ok(Math.abs(meanEventBytes() - 250) < 10, String(meanEventBytes()));
});
