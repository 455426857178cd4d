import type { Store, StoreError } from "../../broker/ports/store.js";

/** One call of the store's port, on its way to the worker thread. */
export type Call<M extends keyof Store = keyof Store> = {
  [K in M]: { readonly id: number; readonly method: K; readonly args: Parameters<Store[K]> };
}[M];

export type WriteCall = Call<"append" | "replace" | "writeState" | "forgetFingerprints">;
export type ReadCall = Call<"channels" | "read" | "summaries" | "fingerprints" | "readState" | "snapshot" | "usage">;

export type Reply =
  | { readonly id: number; readonly value?: unknown }
  | { readonly id: number; readonly outcome: StoreError["outcome"]; readonly message: string }
  | { readonly warning: string };

/** The id of the reply that says whether the store opened. */
export const openingId = 0;

const worthMoving = 16 * 1024;

/**
 * Readies bytes for another thread. Only a buffer that the view fills, but for `slack`, is moved: anything else
 * may be one of Node's shared slabs. A partial view is copied, or its whole buffer would travel with it.
 */
export function portable(bytes: Uint8Array, moved: Set<ArrayBuffer>, slack = 0): Uint8Array {
  const own = bytes.byteLength + slack >= bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
  if (own.byteLength >= worthMoving && own.buffer instanceof ArrayBuffer) moved.add(own.buffer);
  return own;
}
