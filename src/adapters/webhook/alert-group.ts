import type { Delivery } from "../../core/delivery/delivery.js";
import { isAlert } from "../../core/notices/gist.js";
import type { JsonView } from "../../core/notices/json-view.js";
import { noticeOf } from "../../core/notices/notice.js";
import { identityOf } from "../../core/notices/outgoing.js";
import { parseTime } from "../../protocol/time.js";
import { shortHash } from "../network/message-id.js";
import { jsonType, type Payload } from "./http-sink.js";

type Texts = Readonly<Record<string, string>>;

interface Alert {
  readonly status: "firing" | "resolved";
  readonly labels: Texts;
  readonly annotations: Texts;
  readonly startsAt: string;
  readonly endsAt: string;
  readonly generatorURL: string;
  readonly fingerprint: string;
}

/** Go's zero time, which is how Alertmanager says that an alert has not ended. */
const never = "0001-01-01T00:00:00Z";

const textsOf = (object: JsonView): Texts =>
  Object.fromEntries([...object.parts].map(([name, { text }]) => [name, text]));
const filled = (texts: Texts): Texts => Object.fromEntries(Object.entries(texts).filter(([, text]) => text !== ""));

function alertOf(delivery: Delivery): Alert {
  const { status, level, summary, text, place, time, since, cause } = noticeOf(delivery);
  const { alarmkey = "" } = delivery.entry;
  const data = cause.at("data");
  const own = { alertname: cause.at("type").text, severity: level, instance: place, alarmkey };
  return {
    status: status === "resolved" ? status : "firing",
    labels: isAlert(data) ? textsOf(data.at("labels")) : filled(own),
    annotations: isAlert(data) ? textsOf(data.at("annotations")) : { summary, description: text },
    startsAt: Number.isNaN(parseTime(since)) ? time : since,
    endsAt: status === "resolved" ? time : never,
    generatorURL: data.at("generatorURL").scalar,
    fingerprint: /^[\da-f]{16}$/.test(alarmkey) ? alarmkey : shortHash(alarmkey || identityOf(delivery)).slice(0, 16),
  };
}

function common([first = {}, ...rest]: readonly Texts[]): Texts {
  return Object.fromEntries(
    Object.entries(first).filter(([name, text]) => rest.every((other) => other[name] === text)),
  );
}

/**
 * Version 4 of what Alertmanager posts to a webhook. Its receivers know nothing of `superseded` and would take such
 * an event for the latest state, so those are left out.
 */
export function alertGroup(deliveries: readonly Delivery[], receiver: string): Payload | undefined {
  const alerts = deliveries.filter(({ superseded }) => !superseded).map(alertOf);
  if (alerts.length === 0) return undefined;
  const commonLabels = common(alerts.map(({ labels }) => labels));
  const group = {
    version: "4",
    // Receivers open and close one incident per group key, so a raise and its clear must have the same.
    groupKey: `${receiver}:${alerts.length === 1 ? alerts[0]?.fingerprint : shortHash(alerts.map(({ fingerprint }) => fingerprint).join())}`,
    truncatedAlerts: 0,
    status: alerts.some(({ status }) => status === "firing") ? "firing" : "resolved",
    receiver,
    groupLabels: filled({ alertname: commonLabels.alertname ?? "" }),
    commonLabels,
    commonAnnotations: common(alerts.map(({ annotations }) => annotations)),
    externalURL: "",
    alerts,
  };
  return { contentType: jsonType, body: JSON.stringify(group) };
}
