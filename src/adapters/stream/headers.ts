import { z } from "zod";
import { type ClientFrame, streamLimits } from "../../protocol/frames.js";
import { limits } from "../../protocol/limits.js";
import { TocsinError } from "../../protocol/problem.js";
import { quote } from "../../protocol/wording.js";

const count = z.int().min(0);
const id = count;
const name = z.string().max(limits.attributeLength);
const ranges = z.array(z.tuple([count, count])).max(streamLimits.ranges);
const window = count.max(streamLimits.window);

/** Members that are not known are ignored, so that a later client can add some. */
const shapes: Record<ClientFrame["op"], z.ZodRawShape> = {
  hello: { version: count, token: z.string().optional(), heartbeatMs: z.number().optional() },
  beat: {},
  publish: {
    producer: z.string().regex(/^[\w-]{8,64}$/),
    channel: name,
    batch: count.min(1),
    settled: count,
    follows: z.array(count).max(streamLimits.ranges),
    calls: z.array(count.min(1).max(limits.eventsPerRequest)).min(1).max(streamLimits.callsPerBatch),
  },
  consume: { id, subscription: name, window },
  credit: { id, taken: count, window },
  ack: { id, ref: count, ranges },
  nack: { id, ref: count, ranges, delayMs: z.number().min(0).optional(), reason: name.optional() },
  touch: { id, ranges },
  cancel: { id, received: count, ranges },
};

const schemas = new Map(Object.entries(shapes).map(([op, shape]) => [op, z.object({ op: z.string(), ...shape })]));

/** Splits a client's frame into its checked header and its lines. */
export function readFrame(frame: Buffer): { header: ClientFrame; lines: Buffer } {
  const found = frame.indexOf(0x0a);
  const end = found < 0 ? frame.length : found;
  if (end > streamLimits.headerBytes) {
    throw new TocsinError("too-large", `A frame's first line is at most ${streamLimits.headerBytes} bytes.`);
  }
  let sent: { op?: unknown } | null;
  try {
    sent = JSON.parse(frame.toString("utf8", 0, end));
  } catch {
    throw new TocsinError("invalid", 'A frame must begin with a line of JSON, such as {"op":"hello","version":1}.');
  }
  const op = typeof sent?.op === "string" ? sent.op : "";
  const checked = schemas.get(op)?.safeParse(sent);
  if (!checked) {
    throw new TocsinError("invalid", `${quote(op)} is not a known "op". Use one of ${[...schemas.keys()].join(", ")}.`);
  }
  const [issue] = checked.error?.issues ?? [];
  if (issue) throw new TocsinError("invalid", `In a frame of op ${op}, ${issue.path.join(".")}: ${issue.message}.`);
  return { header: checked.data as ClientFrame, lines: frame.subarray(end + 1) };
}
