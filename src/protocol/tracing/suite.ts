/** An Ed25519 key. */
export interface Signer {
  readonly publicKey: string;
  sign(text: string): string;
}

/** An X25519 key. */
export interface Agreer {
  readonly publicKey: string;
  /** The key that only it and the other side can derive, for one purpose. Throws `invalid` for a bad public key. */
  agree(theirs: string, purpose: string): string;
}

/** The cryptography of tracing. Keys, signatures and sealed texts are in base64url. */
export interface Suite {
  /** 32 random bytes. */
  secret(): string;
  /** One secret gives a key of each kind, unrelated to the other. */
  signer(secret: string): Signer;
  agreer(secret: string): Agreer;
  verify(publicKey: string, text: string, signature: string): boolean;
  /** The first 16 bytes of SHA-256, in hexadecimal. */
  digest(text: string): string;
  /** HMAC-SHA-256. */
  mac(key: string, text: string): string;
  hasMac(key: string, text: string, mac: string): boolean;
  /** AES-256-GCM. It opens only with the same `context`. */
  seal(key: string, text: string, context: string): string;
  unseal(key: string, sealed: string, context: string): string | undefined;
}
