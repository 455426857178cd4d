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
  /** The part of a spec that may need the file's trust. A change through the API that leaves it alone keeps that. */
  privileged?(spec: Spec): unknown;
  /** A stored resource that cannot be applied stops the broker from starting. Otherwise it is only a warning. */
  readonly vital?: boolean;
  /** Called at a start, before anything is applied: the time to read its own state, and to follow the log. */
  open?(): void | Promise<void>;
  /**
   * Makes it so: on creation, on change and at every start. If it throws, the earlier spec is applied again. At a start
   * the log takes nothing until `started`, so it must not wait for a publish.
   */
  apply(name: string, spec: Spec, declaredBy: Declarer): void | Promise<void>;
  /** May refuse by throwing, before it has changed anything. */
  remove(name: string): void | Promise<void>;
  status(name: string): Status | Promise<Status>;
  /** Names that exist with no spec, as channels do from their first use. */
  implicit?(): Iterable<string>;
  /** What to show as the spec of one of those. Default: `{}`. */
  implicitSpec?(name: string): unknown;
  /** Called in place of `remove` when it has left the config file. `keep` leaves it to the API, losing nothing. */
  undeclare?(name: string): Promise<"keep" | "done">;
  /** Called once every stored and declared resource has been applied, and the log has been replayed. */
  started?(): void | Promise<void>;
  /** Kinds stop in the reverse of the order in which they were added. */
  stop?(): void | Promise<void>;
}
