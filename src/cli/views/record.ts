import type { DeliveredRecord, EventRecord } from "../../protocol/event.js";
import { memberText } from "../../protocol/json-text.js";
import { severityWord } from "../../protocol/severity.js";
import { harmless, print, printJsonText } from "../terminal.js";

/** A record or a delivery, with its exact JSON. */
type Shown = EventRecord & Partial<DeliveredRecord> & { readonly text: string };

const word = (value: string): string => (/[\s"]/.test(value) ? JSON.stringify(value) : value);

export function recordLine(record: Shown): string {
  const { event, attempt = 1 } = record;
  const named = {
    subject: event.subject,
    alarmkey: event.alarmkey,
    lane: record.lane,
    attempt: attempt > 1 ? String(attempt) : undefined,
    id: event.id,
  };
  const parts = [
    record.received,
    `${record.channel}:${record.position}`,
    (event.alarmstate === "cleared" ? "cleared" : severityWord(event.severitynumber ?? undefined)).padEnd(8),
    word(event.type),
    record.superseded ? "(superseded)" : undefined,
    ...Object.entries(named).map(([name, value]) => (value == null ? undefined : `${name}=${word(value)}`)),
    event.data_base64 == null
      ? memberText(memberText(record.text, "event") ?? "", "data")
      : `base64:${event.data_base64}`,
  ];
  return harmless(parts.filter((part) => part !== undefined).join(" "));
}

/** Resolves once the line has been written. */
export function printRecord(record: Shown, json: boolean | undefined): Promise<void> {
  return json ? printJsonText(record.text) : print(recordLine(record));
}
