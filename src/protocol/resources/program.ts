import { z } from "zod";
import { limits } from "../limits.js";
import { TocsinError } from "../problem.js";
import { formatDuration, formatSize, parseDuration, parseSize } from "../units.js";
import { quote } from "../wording.js";
import { checked, name } from "./fields.js";

/** What the interpreter needs before it has run anything. */
const leastMemoryBytes = 16 * 1024 * 1024;

export function sourceKind(source: string): "url" | "urn" | "path" {
  return /^urn:/i.test(source) ? "urn" : /^[a-z][\w+.-]+:/i.test(source) ? "url" : "path";
}

function checkSource(source: string): void {
  const url = sourceKind(source) === "url" && URL.canParse(source) ? new URL(source) : undefined;
  if (url?.username || url?.password) {
    throw new TocsinError("invalid", "a program's URL is shown to other brokers, so it cannot hold a password.");
  }
  const isGood = sourceKind(source) === "url" ? /^https?:$/.test(url?.protocol ?? "") : /^[^\0]+$/.test(source);
  if (isGood && source.length <= limits.attributeLength) return;
  throw new TocsinError("invalid", `${quote(source)} is not an http or https URL, a URN or a path.`);
}

function checkTimeout(text: string): void {
  const ms = parseDuration(text);
  if (ms > 0 && ms <= limits.programTimeMs) return;
  throw new TocsinError("invalid", `a program runs for 1ms to ${formatDuration(limits.programTimeMs)}.`);
}

function checkMemory(text: string): void {
  const bytes = parseSize(text);
  if (bytes >= leastMemoryBytes && bytes <= limits.programMemoryBytes) return;
  const range = `${formatSize(leastMemoryBytes)} to ${formatSize(limits.programMemoryBytes)}`;
  throw new TocsinError("invalid", `a program has ${range} of memory.`);
}

export const programSource = checked(checkSource, "https://programs.example/check.js");
export const programTimeout = checked(checkTimeout, "1s");
export const programMemory = checked(checkMemory, "32MiB");
export const sha256 = z.string().regex(/^[\da-f]{64}$/, "a SHA-256 is 64 hex digits, in lower case and in quotes.");

export const programSpec = z.strictObject({
  source: programSource.describe("A URL, a URN or, in the config file, a path."),
  sha256,
  provider: name.describe("Who signed it, by the name that entities list under agent.providers."),
  signature: z.string().regex(/^[\w-]{86}$/, "this is not a signature. Make one with: tocsin program sign FILE"),
  preload: z.boolean().optional().describe("Pull it now, and not when it is first needed."),
});

export type ProgramSpec = z.infer<typeof programSpec>;

export interface ProgramStatus {
  /** `absent` until it is pulled; `refused` if it may not run here. */
  state: "absent" | "ready" | "refused";
  sha256: string;
  /** The provider's strongest role here. */
  role?: string | undefined;
  /** The policy that brought it. */
  from?: string | undefined;
  detail?: string | undefined;
  /** Since the broker started. */
  runs: number;
  stops: number;
}
