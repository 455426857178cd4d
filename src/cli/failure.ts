import { messageOf } from "../protocol/problem.js";
import { warn } from "./terminal.js";

export const exitStatus = { done: 0, failed: 1, misuse: 2 } as const;

/** The command line itself is wrong, so trying it again cannot help. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** Tells the user what went wrong and returns the exit status. TOCSIN_DEBUG adds the stack. */
export function report(error: unknown): number {
  warn(`tocsin: ${messageOf(error)}`);
  if (process.env.TOCSIN_DEBUG && error instanceof Error) warn(error.stack ?? "");
  return error instanceof UsageError ? exitStatus.misuse : exitStatus.failed;
}
