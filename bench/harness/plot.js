import { round } from "./report.js";

const [width, labelWidth, barWidth, rowHeight, top] = [760, 310, 360, 28, 40];
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** An SVG with a bar for each figure's median, from zero, and a line for its range. The first bar stands out. */
export function barPlot(figures) {
  const largest = Math.max(...figures.map(({ most }) => most));
  const x = (value) => Math.round(labelWidth + (barWidth * value) / largest);
  const bars = figures.flatMap(({ row, value, least, most }, at) => {
    const y = top + at * rowHeight;
    return [
      `<text x="${labelWidth - 8}" y="${y + 15}" text-anchor="end">${escaped(row)}</text>`,
      `<rect x="${labelWidth}" y="${y}" width="${x(value) - labelWidth}" height="20" fill="${at === 0 ? "#d9541e" : "#9aa7b4"}"/>`,
      `<path d="M${x(least)} ${y + 10}H${x(most)}" stroke="#000"/>`,
      `<text x="${x(most) + 6}" y="${y + 15}">${round(value)}</text>`,
    ];
  });
  const [title, height] = [escaped(`${figures[0].name}, ${figures[0].unit}`), top + figures.length * rowHeight + 6];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="13">
<title>${title}</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="${labelWidth}" y="24" font-weight="bold">${title}</text>
${bars.join("\n")}
</svg>
`;
}
