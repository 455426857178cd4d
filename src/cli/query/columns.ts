import type { EventRecord } from "../../protocol/event.js";
import { memberText, splitArray } from "../../protocol/json-text.js";
import type { Query } from "../../protocol/query.js";

/** An item of any answer, with its exact JSON. */
export type Item = Readonly<Record<string, unknown>> & { readonly text: string };

/** A number that is a name, not an amount, and may have more digits than a double. */
export class Digits {
  constructor(readonly digits: string) {}
}

export type Cell = string | number | Digits | null | undefined;

export interface AnswerColumn {
  readonly title: string;
  cell(item: Item): Cell;
}

function fromJson(text: string | undefined): Cell {
  if (text === undefined || text === "null") return null;
  return /^-?\d/.test(text) ? new Digits(text) : text.startsWith('"') ? (JSON.parse(text) as string) : text;
}

const plain = (title: string): AnswerColumn => ({ title, cell: (item) => item[title] as Cell });

const at = (title: string, ...path: string[]): AnswerColumn => ({
  title,
  cell: ({ text }) => fromJson(path.reduce<string | undefined>((json, name) => json && memberText(json, name), text)),
});

const attributes = ["time", "type", "severitynumber", "source", "subject", "alarmkey", "alarmstate", "id", "data"];

const recordColumns = [
  ...attributes.map((name) => at(name, "event", name)),
  ...["channel", "position", "received"].map((name) => at(name, name)),
  at("site", "origin", "broker"),
];

const ofRecord = (member: string): AnswerColumn[] =>
  ["time", "type", "id"].map((name) => at(`${member}.${name}`, member, "event", name));

export const isRecord = (item: Item): item is Item & EventRecord => "event" in item;

/** The columns of an answer, which its query and any one of its items tell. */
export function columnsOf(query: Query, sample: Item): AnswerColumn[] {
  if (isRecord(sample)) return recordColumns;
  const isGroup = !("from" in sample || "first" in sample);
  const names = (isGroup ? query.groupBy : query.key) ?? [];
  const keys = (sample.key as unknown[]).map(
    (_, index): AnswerColumn => ({
      title: names[index] ?? "key",
      cell: ({ text }) => fromJson(splitArray(memberText(text, "key") as string)[index]),
    }),
  );
  const rest = Object.keys(sample).flatMap((name): AnswerColumn[] => {
    if (name === "key" || name === "time") return [];
    if (["first", "second", "latest"].includes(name)) return ofRecord(name);
    if (name !== "stats") return [plain(name)];
    return Object.keys(sample.stats as object).map((title) => ({
      title,
      cell: ({ stats }) => (stats as Record<string, Cell>)[title],
    }));
  });
  return [...("time" in sample ? [plain("time")] : []), ...keys, ...rest];
}
