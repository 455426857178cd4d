import { createHash, timingSafeEqual } from "node:crypto";
import { administrator } from "../broker/access/caller.js";
import type { Authenticator } from "../broker/authenticator.js";
import { TocsinError } from "../protocol/problem.js";

const admin = administrator("admin");
const anonymous = administrator("anonymous");

// Digests have one length, so the comparison shows neither the token's length nor how much of it matched.
const digestOf = (token: string): Buffer => createHash("sha256").update(token).digest();

/** Admits whoever holds `auth.adminToken`, or everyone when there is none. */
export class AdminToken {
  #digest: Buffer | undefined;

  constructor(token: string | undefined) {
    this.set(token);
  }

  get isSet(): boolean {
    return this.#digest !== undefined;
  }

  set(token: string | undefined): void {
    this.#digest = token === undefined ? undefined : digestOf(token);
  }

  readonly authenticate: Authenticator = async (token) => {
    if (!this.#digest) return anonymous;
    if (token && timingSafeEqual(digestOf(token), this.#digest)) return admin;
    throw new TocsinError(
      "unauthenticated",
      token
        ? "The token is not one that this broker accepts."
        : 'This broker needs a token. Send "Authorization: Bearer TOKEN", or give --token or TOCSIN_TOKEN.',
    );
  };
}
