import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
// The rest of the library is loaded when first needed, which in many brokers is never.
import { decodeProtectedHeader } from "jose/decode/protected_header";
import { decodeJwt } from "jose/jwt/decode";

export type Claims = Readonly<Record<string, unknown>>;

/** What a JWT says, before anything has been checked. */
export interface Unverified {
  /** Undefined if no broker made it. */
  readonly purpose: string | undefined;
  readonly claims: Claims;
}

/** An Ed25519 key. */
export class SigningKey {
  /** Its 32 bytes, in base64url. */
  readonly publicKey: string;
  readonly #key: KeyObject;

  constructor(readonly pem: string = newPem()) {
    this.#key = createPrivateKey(pem);
    this.publicKey = createPublicKey(this.#key).export({ format: "jwk" }).x as string;
  }

  async sign(purpose: string, claims: Claims): Promise<string> {
    const { SignJWT } = await import("jose");
    return new SignJWT(claims).setProtectedHeader({ alg: "EdDSA", typ: `tocsin-${purpose}+jwt` }).sign(this.#key);
  }
}

function newPem(): string {
  return generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }) as string;
}

/** Undefined for anything but a JWT in its one spelling: base64 has spare bits, and a token must not have twins. */
export function peek(text: string): Unverified | undefined {
  const signature = text.slice(text.lastIndexOf(".") + 1);
  if (Buffer.from(signature, "base64url").toString("base64url") !== signature) return undefined;
  try {
    const { typ } = decodeProtectedHeader(text);
    return { purpose: /^tocsin-(.+)\+jwt$/.exec(String(typ))?.[1], claims: decodeJwt(text) };
  } catch {
    return undefined;
  }
}

export async function isSignedBy(text: string, publicKeys: readonly string[]): Promise<boolean> {
  const { compactVerify } = await import("jose");
  for (const x of publicKeys) {
    const verdict = compactVerify(text, { kty: "OKP", crv: "Ed25519", x }, { algorithms: ["EdDSA"] });
    if (await verdict.catch(() => undefined)) return true;
  }
  return false;
}
