import type { JSX } from "preact";
import type { Point } from "../pulse.js";

const [width, height] = [300, 60];
const leastSpanMs = 20_000;
/** Readings further apart than this are not joined: nobody knows what happened between them. */
const gapMs = 15_000;

function runsOf(points: readonly Point[]): Point[][] {
  const runs: Point[][] = [];
  for (const [index, point] of points.entries()) {
    if (point.at - (points[index - 1]?.at ?? 0) > gapMs) runs.push([]);
    runs.at(-1)?.push(point);
  }
  return runs;
}

/** The recent past of a figure, from zero up. It is as wide as its place. */
export function Spark({ points = [] }: { points: readonly Point[] | undefined }): JSX.Element {
  const end = points.at(-1)?.at ?? 0;
  const span = Math.max(leastSpanMs, end - (points[0]?.at ?? 0));
  const top = Math.max(...points.map(({ value }) => value), 1e-9);
  const x = ({ at }: Point): string => (width - ((end - at) / span) * width).toFixed(1);
  const y = ({ value }: Point): string => (height - 1 - (value / top) * (height - 5)).toFixed(1);
  const runs = runsOf(points);
  const line = (run: Point[]): string => `M${run.map((point) => `${x(point)} ${y(point)}`).join("L")}`;
  const area = (run: Point[]): string => `${line(run)}V${height}H${x(run[0] as Point)}z`;
  return (
    <svg class="spark" viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" aria-hidden="true">
      <path class="area" d={runs.map(area).join("")} />
      <path class="line" d={runs.map(line).join("")} />
    </svg>
  );
}

interface Props {
  readonly label: string;
  readonly points: readonly Point[] | undefined;
  format(value: number): string;
}

/** A figure now, above its recent past. */
export function Plot({ label, points = [], format }: Props): JSX.Element {
  const [first, last] = [points[0], points.at(-1)];
  const span = Math.max(leastSpanMs, (last?.at ?? 0) - (first?.at ?? 0)) / 1000;
  return (
    <figure class="plot">
      <figcaption>
        <span class="label">{label}</span> <strong>{last ? format(last.value) : "…"}</strong>
      </figcaption>
      <Spark points={points} />
      <p class="axis">
        <span>last {span < 90 ? `${Math.round(span)} s` : `${Math.round(span / 60)} min`}</span>
        <span>peak {format(Math.max(0, ...points.map(({ value }) => value)))}</span>
      </p>
    </figure>
  );
}
