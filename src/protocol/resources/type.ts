import { z } from "zod";
import { quote } from "../wording.js";
import { name } from "./fields.js";

const notVersion = ({ input }: { input?: unknown }): string =>
  `${quote(input)} is not a version. Write a whole number, or the like of "2.1" in quotes.`;

const version = z.union([z.int().min(0), z.string().regex(/^v?\d{1,9}(\.\d{1,9}){0,2}$/, { error: notVersion })], {
  error: notVersion,
});

export const typeSpec = z.strictObject({
  schema: z
    .union([z.record(z.string(), z.unknown()), z.boolean()], { error: "give a JSON Schema, such as { type: object }." })
    .describe("JSON Schema for `data`."),
  version: version.optional().describe("Its first number is the major version. Default 1."),
  extends: name.optional().describe("A type whose schema also applies, and whose subscribers also get this one."),
});

export type TypeSpec = z.infer<typeof typeSpec>;

export interface TypeVersion extends TypeSpec {
  /** In full, as in 2.0.0. */
  version: string;
  registered: string;
}

export interface TypeStatus {
  versions: string[];
  /** The types that extend it, directly or not. */
  subtypes: string[];
  /** Events since the broker started. */
  checked: number;
  breaches: number;
  lastBreach?: { time: string; channel: string; detail: string };
}

/** A type, and the brokers that have it just so. */
const catalogEntry = z.object({
  name,
  brokers: z.array(name),
  current: z.string(),
  versions: z.array(z.object({ ...typeSpec.shape, version: z.string() })).describe("Oldest first."),
});

export const catalog = z.object({
  items: z.array(catalogEntry),
  unreached: z.array(z.string()).describe("Brokers that could not be asked, nor those beyond them."),
});

export type CatalogEntry = z.infer<typeof catalogEntry>;
export type Catalog = z.infer<typeof catalog>;
