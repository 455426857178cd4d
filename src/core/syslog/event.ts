import { formatTime, parseTime } from "../../protocol/time.js";
import type { Defaults } from "../events/admit.js";
import { Admitted } from "../events/admitted.js";
import type { Draft } from "../log/draft.js";
import type { Frame } from "./framer.js";
import { parseMessage } from "./parser.js";
import { severities } from "./severity.js";
import type { Zone } from "./zone.js";

export const syslogType = "tocsin.syslog";

/** user.notice, as RFC 3164 asks of a relay. */
const assumedPriority = 13;

const needsEscape = /[^ !#-[\]-~]/;

const asIs = (text: string): string => text;
const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Where a message was heard. */
export interface Hearing {
  /** The sender's address, which is also the host of a message that names none. */
  readonly sender: string;
  readonly site: string;
  readonly zone: Zone;
}

/**
 * Every frame makes a valid event. Its JSON is written here, since making an object, checking it and serialising it
 * costs more than parsing the line.
 */
export function syslogDraft(frame: Frame, { sender, site, zone }: Hearing, { source, now, newId }: Defaults): Draft {
  const message = parseMessage(frame.text, { now, zone });
  const { priority = assumedPriority, host = sender, time = formatTime(now), app, procid, msgid, sequence } = message;
  const { number: severity, text: severityText } = severities[priority & 7] as (typeof severities)[number];
  const id = newId();
  const safe = [frame.text, sender, site, source, id].some((text) => needsEscape.test(text)) ? escaped : asIs;
  const subject = [site, host].join("/");
  // biome-ignore format: a member or two to a line
  const text = [
    '{"specversion":"1.0","id":"', safe(id), '","source":"', safe(source), '","time":"', time,
    '","type":"tocsin.syslog","subject":"', safe(subject),
    '","severitynumber":', severity, ',"severitytext":"', severityText,
    '","data":{"facility":', priority >> 3, ',"severity":', priority & 7, ',"host":"', safe(host),
    app === undefined ? '","app":null' : `","app":"${safe(app)}"`,
    procid === undefined ? "" : `,"procid":"${safe(procid)}"`,
    msgid === undefined ? "" : `,"msgid":"${safe(msgid)}"`,
    sequence === undefined ? "" : `,"sequence":${sequence}`,
    ',"message":"', safe(message.text),
    '","structured":', message.structured ? JSON.stringify(message.structured) : "null",
    ',"sender":"', safe(sender),
    message.unsynced ? '","unsynced":true' : '"',
    frame.truncated ? ',"truncated":true' : "",
    ',"raw":"', safe(frame.text), '"}}',
  ].join("");
  return new Admitted(
    text,
    { id, type: syslogType, source, subject, severitynumber: severity },
    parseTime(time),
    false,
  );
}
