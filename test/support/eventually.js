import { setTimeout as sleep } from "node:timers/promises";

/** Repeats `check` until it stops throwing. The deadline only ends a hung test: it measures nothing. */
export async function eventually(check, deadlineMs = 30_000) {
  const deadline = Date.now() + deadlineMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(20);
    }
  }
}
