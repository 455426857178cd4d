import type { ComponentChildren, JSX } from "preact";
import { severity } from "../../protocol/event.js";
import { Icon, type IconName } from "./icon.js";

export type Tone = "good" | "bad" | "error" | "warn" | "calm";

const icons: Record<Tone, IconName> = {
  good: "check",
  bad: "octagon",
  error: "diamond",
  warn: "triangle",
  calm: "ring",
};

interface TagProps {
  readonly tone: Tone;
  readonly icon?: IconName | undefined;
  readonly children: ComponentChildren;
}

/** A state, told three ways: by a word, a shape and a colour. */
export function Tag({ tone, icon = icons[tone], children }: TagProps): JSX.Element {
  return (
    <span class={`tag ${tone}`}>
      <Icon name={icon} />
      {children}
    </span>
  );
}

export const levels: readonly { word: string; from: number; tone: Tone }[] = [
  { word: "critical", from: severity.critical, tone: "bad" },
  { word: "error", from: severity.error, tone: "error" },
  { word: "warning", from: severity.warning, tone: "warn" },
  { word: "info", from: severity.absent, tone: "calm" },
  { word: "debug", from: 0, tone: "calm" },
];

export const levelOf = (number: number = severity.absent): (typeof levels)[number] =>
  levels.find(({ from }) => number >= from) ?? levelOf();

export function Severity({ number }: { number: number | undefined }): JSX.Element {
  const { word, tone } = levelOf(number);
  return <Tag tone={tone}>{word}</Tag>;
}
