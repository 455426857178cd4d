export function percentile(samples, share) {
  if (samples.length === 0) throw new Error("A figure has no samples.");
  const sorted = samples.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

/**
 * The median of the samples, with their range. `target` is `{ atLeast }` or `{ under }`. Figures with a `row` make a
 * table, with a column for each name.
 */
export function figure(name, unit, samples, { target, note, row } = {}) {
  const [least, value, most] = [0, 0.5, 1].map((share) => percentile(samples, share));
  return { name, unit, value, least, most, samples: samples.length, target, note, row };
}

/** The median and the 99th percentile of delays in milliseconds. The target is for the median. */
export function delayFigures(name, delays, options) {
  return [
    figure(`${name}, median`, "ms", delays, options),
    figure(`${name}, 99th percentile`, "ms", [percentile(delays, 0.99)]),
  ];
}

export function judge(measured, quick) {
  const { value, target } = measured;
  if (!target) return measured;
  const met = "atLeast" in target ? value >= target.atLeast : value < target.under;
  return { ...measured, verdict: quick ? "not judged" : met ? "met" : "missed" };
}

export const round = (value) =>
  value.toLocaleString("en-US", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export function targetText({ target, unit, verdict }) {
  if (!target) return "";
  const bound = "atLeast" in target ? `at least ${round(target.atLeast)}` : `under ${round(target.under)}`;
  return `target ${bound} ${unit}: ${verdict === "missed" ? "MISSED" : verdict}`;
}

export function formatFigures(figures) {
  const rows = figures.map((each) => [
    each.row ? `${each.name}: ${each.row}` : each.name,
    `${round(each.value)} ${each.unit}`,
    each.samples > 1 ? `(${round(each.least)} to ${round(each.most)}, n=${each.samples})` : "",
    targetText(each),
  ]);
  const width = (column) => Math.max(...rows.map((row) => row[column].length));
  const lines = rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(width(column))).join("  ")}`.trimEnd());
  return lines.map((line, index) => (figures[index].note ? `${line}\n    ${figures[index].note}` : line)).join("\n");
}
