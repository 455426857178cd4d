import { formatDuration } from "../../protocol/units.js";
import { amount, grouped, table, text } from "../views/table.js";
import { type DemoOutcome, demoRate, type QueueOutcome } from "./story.js";

export function summarize({ alarms, tocsin, plain, published }: DemoOutcome): string {
  const both = (show: (queue: QueueOutcome) => string): string[] => [show(tocsin), show(plain)];
  const rows = [
    ...alarms.map(({ id, ahead, tocsinMs, plainMs, plainNeededSwitch }) => [
      `${id}, behind ${grouped(ahead)}`,
      formatDuration(tocsinMs),
      `${plainNeededSwitch ? "* " : ""}${formatDuration(plainMs)}`,
    ]),
    ["pace of the backlog", ...both(({ pacedPerMinute }) => (pacedPerMinute === null ? "-" : `${pacedPerMinute}/min`))],
    [
      "drained after the switch",
      ...both(({ drained, drainMs }) => `${grouped(drained)} in ${formatDuration(drainMs)}`),
    ],
    ["received", ...both(({ received }) => `${grouped(received)} of ${grouped(published)}`)],
  ];
  const lines = [
    table(rows, [
      text("MEASURED AT THE WEBHOOK", (row) => row[0]),
      amount("TOCSIN", (row) => row[1]),
      amount("PLAIN QUEUE", (row) => row[2]),
    ]),
  ];
  const last = alarms.findLast(({ plainNeededSwitch }) => plainNeededSwitch);
  if (last) {
    const wait = formatDuration((last.ahead / demoRate.perMinute) * 60_000);
    lines.push(
      "\n* Still queued at the switch, and came only because the rate was lifted.",
      `  By arithmetic, not measurement: at ${demoRate.text}, ${last.id} would have waited about ${wait}.`,
    );
  }
  return lines.join("\n");
}
