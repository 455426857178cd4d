import assert from "node:assert/strict";
import { test } from "node:test";
import { section, withSection } from "../../bench/harness/page.js";
import { figure, judge } from "../../bench/harness/report.js";

const figures = [
  figure("rate", "events/s", [900, 1000, 2000], { row: "Tocsin" }),
  figure("rate", "events/s", [500], { row: "A <peer>" }),
  judge(figure("ratio", "times", [2], { target: { atLeast: 3 } }), false),
];

test("a comparison becomes a table and a plot to scale, and a miss is said plainly", () => {
  const { text, plot } = section({ name: "peers", summary: "side by side", figures }, "2 cores");
  assert.match(text, /^\| Tocsin \| 1,000 \(900 to 2,000, n=3\) \|$/m);
  assert.match(text, /at least 3 times: \*\*missed\*\*/);
  assert.match(plot, /A &lt;peer>/);
  assert.deepEqual(plot.match(/(?<=width=")\d+(?=" height="20")/g), ["180", "90"]);
});

test("a later run replaces its own section of the page, and leaves the rest", () => {
  const page = (figures) => `# Top\n<!-- figures -->\n${figures}<!-- /figures -->\n### peers\nMethod.\n`;
  const sections = ["### idle\n\nold\n\n", "### peers\n\nkept\n\n", "### idle\n\nnew\n\n"];
  assert.equal(sections.reduce(withSection, page("")), page("\n### peers\n\nkept\n\n### idle\n\nnew\n\n"));
});
