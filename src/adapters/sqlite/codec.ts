// How values are laid out in rows. All of it is the stored format: see docs/store-format.md.
import { constants, crc32, deflateRawSync, inflateRawSync } from "node:zlib";
import type { BlockSummary } from "../../core/log/block.js";
import { prefixBytes } from "../../core/log/block-layout.js";

export const compression = { fast: 1, thorough: 6 } as const;

const plain = 0;
const deflated = 1;
export const bodyHeader = 9;
const worthDeflating = 512;
const worthParting = 8192;

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

/** Checksums start from the row's position, so that a value found under the wrong key fails too. */
const seed = (position: number): number => position % 2 ** 32;

export function packBody(body: Uint8Array, last: number, level: number): Uint8Array {
  // A window that fits the processor's nearest cache is a fifth faster, and events repeat within much less than that.
  const options = level === compression.fast ? { level, windowBits: 13 } : { level };
  const squeezed = body.length < worthDeflating ? body : deflateRawSync(body, options);
  const payload = squeezed.length < body.length ? squeezed : body;
  const packed = Buffer.allocUnsafe(bodyHeader + payload.length);
  packed[4] = payload === body ? plain : deflated;
  packed.writeUInt32LE(body.length, 5);
  packed.set(payload, bodyHeader);
  packed.writeUInt32LE(crc32(packed.subarray(4), seed(last)), 0);
  return packed;
}

/** The start of a deflated body, if a small share of it holds the whole head, as it does for most events. */
function inflateHead(payload: Uint8Array): Uint8Array | undefined {
  for (const share of [5, 2]) {
    const part = payload.subarray(0, Math.ceil(payload.length / share));
    const start = inflateRawSync(part, { finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 64 * 1024 });
    const end = start.length < prefixBytes ? Number.POSITIVE_INFINITY : prefixBytes + start.readUInt32LE(1);
    if (end <= start.length) return start.subarray(0, end);
  }
  return undefined;
}

/** Undefined when it is damaged. */
export function unpackBody(stored: unknown, last: number, headOnly = false): Uint8Array | undefined {
  if (!(stored instanceof Uint8Array) || stored.length < bodyHeader) return undefined;
  const packed = asBuffer(stored);
  if (packed.readUInt32LE(0) !== crc32(packed.subarray(4), seed(last))) return undefined;
  const payload = packed.subarray(bodyHeader);
  const head = headOnly && packed[4] !== plain && payload.length > worthParting ? inflateHead(payload) : undefined;
  if (head) return head;
  // One chunk with a byte to spare, so that zlib neither joins pieces nor asks for a second.
  return packed[4] === plain ? payload : inflateRawSync(payload, { chunkSize: packed.readUInt32LE(5) + 1 });
}

/** JSON and any further bytes, under one checksum. JSON escapes what SQLite's text would lose: NUL and lone surrogates. */
export function seal(value: unknown, position: number, extra: Uint8Array = new Uint8Array()): Uint8Array {
  const json = JSON.stringify(value);
  const length = Buffer.byteLength(json);
  const sealed = Buffer.allocUnsafe(8 + length + extra.length);
  sealed.writeUInt32LE(length, 4);
  sealed.write(json, 8);
  sealed.set(extra, 8 + length);
  sealed.writeUInt32LE(crc32(sealed.subarray(4), seed(position)), 0);
  return sealed;
}

/** Undefined when it is damaged. */
export function unseal<T>(stored: unknown, position: number): { value: T; extra: Uint8Array } | undefined {
  if (!(stored instanceof Uint8Array) || stored.length <= 8) return undefined;
  const sealed = asBuffer(stored);
  if (sealed.readUInt32LE(0) !== crc32(sealed.subarray(4), seed(position))) return undefined;
  const end = 8 + sealed.readUInt32LE(4);
  return { value: JSON.parse(sealed.toString("utf8", 8, end)) as T, extra: sealed.subarray(end) };
}

type SummaryFields = [
  first: number,
  count: number,
  bytes: number,
  receivedMin: number,
  receivedMax: number,
  timeMin: number,
  timeMax: number,
  expiresMin: number,
  expiresMax: number,
  severities: BlockSummary["severities"],
  types: readonly string[] | null,
  holes: BlockSummary["holes"],
  timeClusters?: readonly number[],
];

export function packSummary(summary: BlockSummary, tags: Uint8Array): Uint8Array {
  const fields: SummaryFields = [
    summary.first,
    summary.count,
    summary.bytes,
    summary.receivedMin,
    summary.receivedMax,
    summary.timeMin,
    summary.timeMax,
    summary.expiresMin,
    summary.expiresMax,
    summary.severities,
    summary.types ?? null,
    summary.holes,
  ];
  if (summary.timeClusters) fields.push(summary.timeClusters);
  return seal(fields, summary.last, tags);
}

export function unpackSummary(stored: unknown, last: number): { summary: BlockSummary; tags: Uint8Array } | undefined {
  const sealed = unseal<SummaryFields>(stored, last);
  if (!sealed) return undefined;
  const [first, count, bytes, receivedMin, receivedMax, timeMin, timeMax, expiresMin, expiresMax, ...lists] =
    sealed.value;
  const [severities, types, holes, timeClusters] = lists;
  const summary = {
    first,
    last,
    count,
    bytes,
    receivedMin,
    receivedMax,
    timeMin,
    timeMax,
    expiresMin,
    expiresMax,
    severities,
    types: types ?? undefined,
    holes,
    ...(timeClusters && { timeClusters }),
  };
  return { summary, tags: sealed.extra };
}

/** What stands for positions whose summaries cannot be read. */
export function damagedSummary(first: number, last: number): BlockSummary {
  const times = { receivedMin: 0, receivedMax: 0, timeMin: 0, timeMax: 0, expiresMin: 0, expiresMax: 0 };
  return { first, last, count: 0, bytes: 0, ...times, severities: [], types: [], holes: [[first, last, "damaged"]] };
}
