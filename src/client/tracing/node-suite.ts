import type { KeyObject } from "node:crypto";
import { TocsinError } from "../../protocol/problem.js";
import type { Suite } from "../../protocol/tracing/suite.js";

/** What comes before a key's 32 bytes in PKCS #8 (RFC 8410). */
const privatePrefix = { Ed25519: "302e020100300506032b657004220420", X25519: "302e020100300506032b656e04220420" };
type Curve = keyof typeof privatePrefix;
const [nonceBytes, tagBytes] = [12, 16];

export async function nodeSuite(): Promise<Suite> {
  const crypto = await import("node:crypto");
  const bytes = (text: string): Buffer => Buffer.from(text, "base64url");
  const hmac = (key: string, text: string): Buffer => crypto.createHmac("sha256", bytes(key)).update(text).digest();
  const publicOf = (crv: Curve, x: string): KeyObject =>
    crypto.createPublicKey({ key: { kty: "OKP", crv, x }, format: "jwk" });
  function pair(curve: Curve, secret: string): [KeyObject, string] {
    const der = Buffer.concat([Buffer.from(privatePrefix[curve], "hex"), hmac(secret, curve)]);
    const key = crypto.createPrivateKey({ key: der, format: "der", type: "pkcs8" });
    return [key, crypto.createPublicKey(key).export({ format: "jwk" }).x as string];
  }
  return {
    secret: () => crypto.randomBytes(32).toString("base64url"),
    signer(secret) {
      const [key, publicKey] = pair("Ed25519", secret);
      return { publicKey, sign: (text) => crypto.sign(null, Buffer.from(text), key).toString("base64url") };
    },
    agreer(secret) {
      const [privateKey, publicKey] = pair("X25519", secret);
      function agree(theirs: string, purpose: string): string {
        try {
          const shared = crypto.diffieHellman({ privateKey, publicKey: publicOf("X25519", theirs) });
          return Buffer.from(crypto.hkdfSync("sha256", shared, "", `tocsin ${purpose}`, 32)).toString("base64url");
        } catch {
          throw new TocsinError("invalid", `${theirs} is not a usable X25519 key. Make a new one.`);
        }
      }
      return { publicKey, agree };
    },
    verify(publicKey, text, signature) {
      try {
        return crypto.verify(null, Buffer.from(text), publicOf("Ed25519", publicKey), bytes(signature));
      } catch {
        return false;
      }
    },
    digest: (text) => crypto.createHash("sha256").update(text).digest("hex").slice(0, 32),
    mac: (key, text) => hmac(key, text).toString("base64url"),
    hasMac(key, text, mac) {
      const [ours, theirs] = [hmac(key, text), bytes(mac)];
      return ours.length === theirs.length && crypto.timingSafeEqual(ours, theirs);
    },
    seal(key, text, context) {
      const nonce = crypto.randomBytes(nonceBytes);
      const cipher = crypto.createCipheriv("aes-256-gcm", bytes(key), nonce).setAAD(Buffer.from(context));
      return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64url");
    },
    unseal(key, sealed, context) {
      const all = bytes(sealed);
      try {
        const nonce = all.subarray(0, nonceBytes);
        const cipher = crypto.createDecipheriv("aes-256-gcm", bytes(key), nonce, { authTagLength: tagBytes });
        cipher.setAAD(Buffer.from(context)).setAuthTag(all.subarray(-tagBytes));
        return Buffer.concat([cipher.update(all.subarray(nonceBytes, -tagBytes)), cipher.final()]).toString();
      } catch {
        return undefined;
      }
    },
  };
}
