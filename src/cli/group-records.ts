import { joinGroup } from "../adapters/multicast/index.js";
import type { Client, ReadRecord } from "../client/index.js";
import { admit } from "../core/events/admit.js";
import { compileFilter } from "../core/filter/compile.js";
import { memberText } from "../protocol/json-text.js";
import type { Start } from "../protocol/resources/subscription.js";
import { warn } from "./terminal.js";

interface Choice {
  readonly channel: string;
  readonly group: string;
  readonly interface?: string | undefined;
  readonly from: Start;
  readonly filter: string | undefined;
  readonly signal: AbortSignal;
}

function tellOfTransport(transport: string, reason: string): void {
  warn(`${reason} Receiving by ${transport}.`);
}

/** A group's records, for `tocsin tail`. Everyone is sent the same, so the filter is applied here. */
export async function* groupRecords(client: Client, { filter, signal, ...choice }: Choice): AsyncGenerator<ReadRecord> {
  const wanted = filter === undefined ? undefined : compileFilter(filter);
  const whole = { source: "/", now: 0, newId: () => "" };
  const group = await joinGroup(client, { ...choice, onTransport: tellOfTransport });
  signal.addEventListener("abort", () => void group.leave());
  try {
    if (signal.aborted) return;
    for await (const item of group) {
      if ("gap" in item)
        warn(`Missed ${item.gap.channel}:${item.gap.from} to ${item.gap.to}, which the log no longer holds.`);
      else if (!wanted || wanted.matches(admit(memberText(item.text, "event") as string, whole))) yield item;
    }
  } finally {
    await group.leave();
  }
}
