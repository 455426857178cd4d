import { severity } from "../../protocol/event.js";
import { messageOf } from "../../protocol/problem.js";
import { parseSeverity, severityBands } from "../../protocol/severity.js";
import { either, quote } from "../../protocol/wording.js";
import { UsageError } from "../failure.js";
import { checkEvent } from "./read-events.js";

export interface EventFlags {
  type?: string;
  severity?: string;
  data?: string;
  subject?: string;
  source?: string;
  id?: string;
  alarmkey?: string;
  clear?: boolean;
}

const flagNames = ["type", "severity", "data", "subject", "source", "id", "alarmkey", "clear"] as const;

/** The first flag given that describes an event. */
export const firstEventFlag = (flags: EventFlags): string | undefined =>
  flagNames.find((name) => flags[name] !== undefined);

function severityAttributes(given: string): { severitynumber: number; severitytext?: string } {
  const severitynumber = parseSeverity(given);
  if (severitynumber !== undefined)
    return /^\d/.test(given) ? { severitynumber } : { severitynumber, severitytext: given.toLowerCase() };
  const words = either(severityBands);
  throw new UsageError(`--severity ${quote(given)} is not a severity. Write 1 to ${severity.highest}, or ${words}.`);
}

/** JSON stays as it was typed, and anything else is a string, unless it was plainly meant as JSON. */
function dataText(given: string): string {
  try {
    JSON.parse(given);
    return given;
  } catch (error) {
    if (!/^\s*(\{|\[\s*["{[\d])/.test(given)) return JSON.stringify(given);
    const advice = `Put it in single quotes, as in --data '{"port":7}', or for text, --data '"{text}"'.`;
    throw new UsageError(`--data is not valid JSON (${messageOf(error).replace(/\s+/g, " ")}). ${advice}`);
  }
}

/** The JSON of the event that the flags describe. */
export function flagEvent(flags: EventFlags): string {
  const { type, id, source, subject, alarmkey, clear, data } = flags;
  if (type === undefined) throw new UsageError(`--${firstEventFlag(flags)} needs --type, as in --type link.down.`);
  if (clear && alarmkey === undefined) throw new UsageError("--clear needs --alarmkey, to say which alarm is over.");
  const level = flags.severity === undefined ? {} : severityAttributes(flags.severity);
  const alarmstate = clear ? "cleared" : undefined;
  const envelope = JSON.stringify({ type, id, source, subject, ...level, alarmkey, alarmstate });
  const text = data === undefined ? envelope : `${envelope.slice(0, -1)},"data":${dataText(data)}}`;
  try {
    checkEvent(text);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
  return text;
}
