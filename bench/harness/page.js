// Keeps the figures of docs/benchmarks.md. Each scenario has a section, which a later run of it replaces.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { barPlot } from "./plot.js";
import { round, targetText } from "./report.js";

const docs = new URL("../../docs/", import.meta.url);
const [opening, closing] = ["<!-- figures -->\n", "<!-- /figures -->"];

const table = (head, rows) =>
  [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
const spread = ({ samples, least, most }) => (samples > 1 ? `${round(least)} to ${round(most)}, n=${samples}` : "");
const distinct = (values) => [...new Set(values)];

function grid(figures) {
  const heading = ({ name, unit }) => `${name}, ${unit}`;
  const cell = (each) => round(each.value) + (spread(each) && ` (${spread(each)})`);
  const rows = distinct(figures.map(({ row }) => row));
  return table(
    ["", ...distinct(figures.map(heading))],
    rows.map((row) => [row, ...figures.filter((each) => each.row === row).map(cell)]),
  );
}

function list(figures) {
  const verdict = (each) => targetText(each).replace("target ", "").replace("MISSED", "**missed**");
  const rows = figures.map((each) => [each.name, `${round(each.value)} ${each.unit}`, spread(each), verdict(each)]);
  return table(["figure", "median", "range", "target"], rows);
}

/** A scenario's section, and the plot that it shows if it compares Tocsin with others. */
export function section({ name, summary, figures }, machine) {
  const [inRows, alone] = [figures.filter(({ row }) => row), figures.filter(({ row }) => !row)];
  const plotted = inRows.filter((each) => each.name === inRows[0].name);
  const plot = plotted[0]?.row.startsWith("Tocsin") ? barPlot(plotted) : undefined;
  const parts = [
    `### ${name}`,
    `${summary[0].toUpperCase()}${summary.slice(1)}.`,
    plot && `![${plotted[0].name}, as in the table](benchmarks/${name}.svg)`,
    inRows.length > 0 && grid(inRows),
    alone.length > 0 && list(alone),
    ...figures.filter(({ note }) => note).map((each) => `${each.name}: ${each.note}`),
    `<sub>${machine}</sub>`,
  ];
  return { text: `${parts.filter(Boolean).join("\n\n")}\n\n`, plot };
}

/** The page with this section in place of any of the same name. Those that compare with peers come first. */
export function withSection(page, text) {
  const [start, end] = [page.indexOf(opening) + opening.length, page.indexOf(closing)];
  if (start < opening.length || end < 0) throw new Error(`The page must have ${opening.trim()} and ${closing}.`);
  const title = (each) => each.slice(0, each.indexOf("\n"));
  const rank = (each) => `${each.startsWith("### peers") ? 0 : 1}${title(each)}`;
  const others = page
    .slice(start, end)
    .split(/^(?=### )/m)
    .filter((each) => each.trim() && title(each) !== title(text));
  const sections = [...others, text].sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  return `${page.slice(0, start)}\n${sections.join("")}${page.slice(end)}`;
}

export function writeToPage(scenario, machine) {
  const { text, plot } = section(scenario, machine);
  const page = new URL("benchmarks.md", docs);
  writeFileSync(page, withSection(readFileSync(page, "utf8"), text));
  if (!plot) return;
  mkdirSync(new URL("benchmarks", docs), { recursive: true });
  writeFileSync(new URL(`benchmarks/${scenario.name}.svg`, docs), plot);
}
