import type { Facts } from "../log/draft.js";
import { compileField } from "../rules/field.js";

/** Where an event is, and the broker where it entered. */
export interface Whereabouts {
  readonly channel: string;
  readonly site: string;
}

export type GroupField = (event: Facts, where: Whereabouts) => string | undefined;

/** A field of the event, or as in a sink's templates, `tocsin.site` or `tocsin.channel`. */
export function compileGroupField(path: string): GroupField {
  if (path === "tocsin.site") return (_, { site }) => site;
  if (path === "tocsin.channel") return (_, { channel }) => channel;
  return compileField(path);
}
