import { memberSpans } from "../../protocol/json-text.js";

const alwaysKept = new Set([
  "specversion",
  "id",
  "source",
  "type",
  "subject",
  "alarmkey",
  "alarmstate",
  "severitynumber",
]);
const deepest = 4;

/** A copy that keeps no larger string alive: an event's text is usually a slice of the request that brought it. */
export function detached(text: string): string {
  return ` ${text}`.slice(1);
}

/** An event's JSON in about `room` characters. The largest members go first, and `truncated` is set if any has. */
export function excerpt(event: string, room: number): string {
  return event.length <= room ? event : `${fitted(event, room, 0).slice(0, -1)},"truncated":true}`;
}

function fitted(object: string, room: number, depth: number): string {
  const members = [...memberSpans(object)].filter(({ name }) => depth > 0 || name !== "truncated");
  const kept = new Map<unknown, string>();
  let left = room;
  for (const member of members.toSorted((a, b) => a.end - a.nameStart - (b.end - b.nameStart))) {
    const { name, nameStart, start, end } = member;
    let text = object.slice(nameStart, end);
    if (text.length > left && !(depth === 0 && alwaysKept.has(name))) {
      const inner = left - (start - nameStart);
      if (object[start] !== "{" || depth >= deepest || inner <= 2) continue;
      text = object.slice(nameStart, start) + fitted(object.slice(start, end), inner - 2, depth + 1);
    }
    kept.set(member, text);
    left -= text.length + 1;
  }
  return `{${members.flatMap((member) => kept.get(member) ?? []).join(",")}}`;
}
