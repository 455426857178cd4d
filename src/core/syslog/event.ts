import type { EventInput } from "../../protocol/event.js";
import type { Frame } from "./framer.js";
import { parseMessage } from "./parser.js";
import { severities } from "./severity.js";
import type { StructuredData } from "./structured-data.js";
import type { Receipt } from "./timestamp.js";

export const syslogType = "tocsin.syslog";

export interface SyslogData {
  readonly facility: number;
  readonly severity: number;
  /** The sender's address, if the message names no host. */
  readonly host: string;
  readonly app: string | null;
  readonly procid: string | undefined;
  readonly msgid: string | undefined;
  readonly sequence: number | undefined;
  readonly message: string;
  readonly structured: StructuredData | null;
  readonly sender: string;
  readonly unsynced: true | undefined;
  readonly truncated: true | undefined;
  readonly raw: string;
}

/** user.notice, as RFC 3164 asks of a relay. */
const assumedPriority = 13;

export function syslogEvent(frame: Frame, sender: string, site: string, receipt: Receipt): EventInput<SyslogData> {
  const message = parseMessage(frame.text, receipt);
  const priority = message.priority ?? assumedPriority;
  const severity = severities[priority & 7] as (typeof severities)[number];
  const host = message.host ?? sender;
  return {
    type: syslogType,
    time: message.time,
    subject: `${site}/${host}`,
    severitynumber: severity.number,
    severitytext: severity.text,
    data: {
      facility: priority >> 3,
      severity: priority & 7,
      host,
      app: message.app ?? null,
      procid: message.procid,
      msgid: message.msgid,
      sequence: message.sequence,
      message: message.text,
      structured: message.structured ?? null,
      sender,
      unsynced: message.unsynced || undefined,
      truncated: frame.truncated || undefined,
      raw: frame.text,
    },
  };
}
