import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { counted, grouped, timeOf } from "../format.js";

export interface Bar {
  readonly from: number;
  readonly to: number;
  readonly count: number;
  /** Those of them that are errors or worse. */
  readonly grave: number;
}

interface Props {
  readonly bars: readonly Bar[];
  /** The length of a bar, in words. */
  readonly each: string;
  onZoom(from: number, to: number): void;
}

const wordsFor = ({ from, count, grave }: Bar): string =>
  `${timeOf(from)}: ${counted(count, "event")}${grave > 0 ? `, ${grouped(grave)} error or worse` : ""}`;

/** Click a bar or drag over several to zoom. By keyboard it is one stop, in which the arrows move. */
export function Histogram({ bars, each, onZoom }: Props): JSX.Element {
  const [anchor, setAnchor] = useState<number>();
  const [pointed, setPointed] = useState<number>();
  const top = Math.max(1, ...bars.map(({ count }) => count));
  const stop = pointed ?? bars.length - 1;
  const [low, high] = [Math.min(anchor ?? stop, stop), Math.max(anchor ?? stop, stop)];
  const zoom = (first: number, last: number): void => onZoom((bars[first] as Bar).from, (bars[last] as Bar).to);
  const move = ({ key, currentTarget }: KeyboardEvent): void => {
    const { previousElementSibling: left, nextElementSibling: right } = currentTarget as HTMLElement;
    ((key === "ArrowLeft" ? left : key === "ArrowRight" ? right : null) as HTMLElement | null)?.focus();
  };
  const release = (): void => {
    if (high > low) zoom(low, high);
    setAnchor(undefined);
  };
  const shown = bars[pointed ?? -1];
  return (
    <div class="histogram">
      <p class="axis">
        <span>{shown ? wordsFor(shown) : `Up to ${grouped(top)} in ${each}. Click or drag to zoom.`}</span>
        <span>
          <i class="grave" /> error or worse
        </span>
      </p>
      <div class="bars" onPointerLeave={() => setAnchor(undefined)}>
        {bars.map((bar, index) => (
          <button
            key={bar.from}
            type="button"
            class={anchor !== undefined && index >= low && index <= high ? "picked" : undefined}
            aria-label={wordsFor(bar)}
            tabIndex={index === Math.min(stop, bars.length - 1) ? 0 : -1}
            onClick={() => zoom(index, index)}
            onKeyDown={move}
            onFocus={() => setPointed(index)}
            onPointerEnter={() => setPointed(index)}
            onPointerDown={() => setAnchor(index)}
            onPointerUp={release}
          >
            {bar.grave > 0 && <i class="grave" style={{ height: `${(bar.grave / top) * 100}%` }} />}
            {bar.count > bar.grave && <i style={{ height: `${((bar.count - bar.grave) / top) * 100}%` }} />}
          </button>
        ))}
      </div>
      <p class="axis">
        {[bars[0]?.from, bars[bars.length >> 1]?.from, bars.at(-1)?.to].map((time, index) => (
          <span key={index}>{time && timeOf(time)}</span>
        ))}
      </p>
    </div>
  );
}
