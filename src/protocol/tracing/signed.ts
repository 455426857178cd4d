import type { z } from "zod";
import { TocsinError } from "../problem.js";
import type { Signer, Suite } from "./suite.js";

const encode = (value: unknown): string => Buffer.from(JSON.stringify(value)).toString("base64url");

/** One kind of signed statement, as a compact JWS. One signed for another purpose is void. */
export class Statement<Claims> {
  readonly #header: string;

  constructor(
    private readonly purpose: string,
    private readonly schema: z.ZodType<Claims>,
  ) {
    this.#header = encode({ alg: "EdDSA", typ: `tocsin-${purpose}+jwt` });
  }

  sign(signer: Signer, claims: Claims): string {
    const text = `${this.#header}.${encode(claims)}`;
    return `${text}.${signer.sign(text)}`;
  }

  /** What it says, before its signature has been checked. */
  peek(signed: string): Claims {
    const [header, payload = "", ...rest] = signed.split(".");
    try {
      if (header === this.#header && rest.length === 1)
        return this.schema.parse(JSON.parse(Buffer.from(payload, "base64url").toString()));
    } catch {}
    throw new TocsinError("invalid", `The ${this.purpose} is malformed. Make it with the SDK, or as the manual says.`);
  }

  verify(suite: Suite, publicKey: string, signed: string): void {
    const dot = signed.lastIndexOf(".");
    if (suite.verify(publicKey, signed.slice(0, dot), signed.slice(dot + 1))) return;
    throw untrue(`The ${this.purpose} does not bear the signature that it must: it was forged or altered.`);
  }
}

export function untrue(detail: string): TocsinError {
  return new TocsinError("forbidden", detail);
}
