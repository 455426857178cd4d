import type { JSX } from "preact";

const strokes = {
  bell: "M3 12h10l-1.3-2V6.5a3.7 3.7 0 0 0-7.4 0V10zM6.7 14.3h2.6",
  gauge: "M3 12.5a6.2 6.2 0 1 1 10 0M8 9.5l2.5-3.5",
  list: "M5.5 4H14M5.5 8H14M5.5 12H14M2.2 4h.1M2.2 8h.1M2.2 12h.1",
  lanes: "M2 4.5h11M10.5 2 13 4.5 10.5 7M2 11.5h7M6.5 9 9 11.5 6.5 14",
  tree: "M6 2h4v3.5H6zM1.5 10.5h4V14h-4zM10.5 10.5h4V14h-4zM8 5.5V8M3.5 10.5V8h9v2.5",
  pulse: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  sheet: "M3.5 1.8h6l3 3v9.4h-9zM5.8 9.2l1.6 1.6 2.8-3.3",
  lock: "M3.3 7h9.4v7H3.3zM5.3 7V4.7a2.7 2.7 0 0 1 5.4 0V7",
  theme: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  check: "m3 8.5 3.3 3.3L13 4.5",
  cross: "m4 4 8 8M12 4l-8 8",
  ring: "M8 3.5a4.5 4.5 0 1 0 .01 0z",
  clock: "M8 2a6 6 0 1 0 .01 0zM8 5v3.2l2 1.3",
  mute: "M2 6h2.5L8 3v10l-3.5-3H2zM11 6.2l3.5 3.6M14.5 6.2 11 9.8",
  next: "m6 3.5 4.5 4.5L6 12.5",
};

/** Each severity has a shape of its own. */
const fills = {
  octagon: "M4.8 0h6.4L16 4.8v6.4L11.2 16H4.8L0 11.2V4.8zM6.8 3v6.5h2.4V3zM6.8 11v2.3h2.4V11z",
  diamond: "M8 1.5 14.5 8 8 14.5 1.5 8z",
  triangle: "M8 2l6.5 11.5h-13z",
  dot: "M8 4a4 4 0 1 0 .01 0z",
};

export type IconName = keyof typeof strokes | keyof typeof fills;

const paths: Record<IconName, string> = { ...strokes, ...fills };

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={name in fills ? "icon filled" : "icon"} viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
