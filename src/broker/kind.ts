import type { z } from "zod";
import type { KindDescription } from "./api.js";

export type Declarer = "file" | "api";

/**
 * A kind of resource, declared once. The config file, the routes, OpenAPI and `tocsin get/apply/delete` derive from
 * it, and the broker stores, audits and restores its specs. Calls for one resource never overlap.
 */
export interface Kind<Spec = unknown, Status = unknown> extends KindDescription {
  readonly schema: z.ZodType<Spec>;
  /** Checks what the schema cannot, with no I/O and no effect. Throws a SpecError. */
  check?(name: string, spec: Spec, declaredBy: Declarer): void;
  /** Paths in this spec that are never shown back, such as `sink.webhook.headers.*`. */
  secrets?(spec: Spec): readonly string[];
  /** Makes it so: on creation, on change and at every start. If it throws, the earlier spec is applied again. */
  apply(name: string, spec: Spec, declaredBy: Declarer): void | Promise<void>;
  /** May refuse by throwing, before it has changed anything. */
  remove(name: string): void | Promise<void>;
  status(name: string): Status | Promise<Status>;
  /** Names that exist with no spec, as channels do from their first use. */
  implicit?(): Iterable<string>;
  /** It has left the config file. `keep` leaves it to the API, since removing it would lose something. */
  undeclare?(name: string): Promise<"keep" | "done">;
  /** Called once every stored and declared resource has been applied. */
  started?(): void | Promise<void>;
  /** Kinds stop in the reverse of the order in which they were added. */
  stop?(): void | Promise<void>;
}
