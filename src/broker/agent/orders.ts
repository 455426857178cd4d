import { z } from "zod";
import type { Entry } from "../../core/log/entry.js";
import { checked, name } from "../../protocol/resources/fields.js";
import { address, checkWord } from "../../protocol/resources/policy.js";
import { peek } from "../access/jws.js";

/** From managers to entities. Each event's `data.signed` is a JWS, and nothing beside it is believed. */
export const policiesChannel = "tocsin.policies";
export const requestsChannel = "tocsin.requests";
/** From an entity to the broker that `recipient` names. The entity is the event's origin. */
export const repliesChannel = "tocsin.replies";

export const word = checked(checkWord, "disk-guard");

/**
 * What an entity must understand in order to answer. The rest is checked apart, so that an older entity can say that it
 * does not know a key. A policy with no `parts` is withdrawn.
 */
export const policyClaims = z.object({
  iss: name,
  role: name,
  name: word,
  version: z.int().min(1),
  to: address,
  parts: z.unknown().optional(),
});

export const requestClaims = z.object({
  iss: name,
  jti: z.string().max(100),
  role: name.optional(),
  to: address,
  deadline: z.number(),
  parts: z.unknown(),
});

export interface Order<Claims> {
  readonly signed: string;
  /** As they are stated. Whether the signature is good is another matter. */
  readonly claims: Claims;
}

export function orderIn<Claims>(schema: z.ZodType<Claims>, signed: unknown): Order<Claims> | undefined {
  const claims = typeof signed === "string" ? schema.safeParse(peek(signed)?.claims).data : undefined;
  return claims && { signed: signed as string, claims };
}

export const signedIn = ({ event }: Entry): unknown => (event.data as { signed?: unknown } | null | undefined)?.signed;
