import { useEffect, useRef, useState } from "preact/hooks";

/** The latest answer to a question that is asked again and again. */
export interface Live<T> {
  readonly data: T | undefined;
  /** Why the last attempt failed, if it did. */
  readonly error: Error | undefined;
  /** When `data` was answered. */
  readonly at: number | undefined;
  /** A newer answer failed, or is overdue. */
  readonly stale: boolean;
}

const nothing: Live<never> = { data: undefined, error: undefined, at: undefined, stale: false };
const overdueMs = 5000;
const hiddenMs = 10_000;
/** The rest after an answer, as a multiple of the time that it took. A busy broker is asked less often. */
const rest = { times: 3, mostMs: 5000 };
const wakers = new Set<() => void>();

/** Has every open question asked again now. */
export function refresh(): void {
  for (const wake of wakers) wake();
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());

/**
 * Asks, and again `everyMs` after each answer. `key` names the question: when it changes, the old answer is dropped.
 * Asking, where one might listen, bounds the work of both ends whatever the rate of events.
 */
export function useLive<T>(
  key: unknown,
  ask: (before: T | undefined, signal: AbortSignal) => Promise<T>,
  everyMs = 2000,
): Live<T> {
  const name = JSON.stringify(key);
  const [state, setState] = useState<Live<T> & { name?: string }>(nothing);
  const latest = useRef(ask);
  latest.current = ask;

  useEffect(() => {
    const leaving = new AbortController();
    let known: Live<T> = nothing;
    let timer: number | undefined;
    let [isAsking, isWanted] = [false, false];
    const show = (changes: Partial<Live<T>>): void => {
      known = { ...known, ...changes };
      if (!leaving.signal.aborted) setState({ ...known, name });
    };
    async function wake(): Promise<void> {
      isWanted = isAsking;
      if (isAsking || leaving.signal.aborted) return;
      isAsking = true;
      clearTimeout(timer);
      const began = Date.now();
      const repeats = Number.isFinite(everyMs);
      // The machine has slept, or the browser has frozen the tab.
      if (repeats && began - (known.at ?? began) > everyMs + hiddenMs + overdueMs) show({ stale: true });
      timer = window.setTimeout(() => show({ stale: true }), overdueMs);
      try {
        show({
          data: await latest.current(known.data, leaving.signal),
          error: undefined,
          at: Date.now(),
          stale: false,
        });
      } catch (error) {
        show({ error: error as Error, stale: true });
      }
      isAsking = false;
      clearTimeout(timer);
      const restMs = Math.max(everyMs, Math.min(rest.times * (Date.now() - began), rest.mostMs));
      if (isWanted) void wake();
      else if (repeats) timer = window.setTimeout(wake, Math.max(restMs, document.hidden ? hiddenMs : 0));
    }
    wakers.add(wake);
    void wake();
    return () => {
      wakers.delete(wake);
      leaving.abort();
      clearTimeout(timer);
    };
  }, [name, everyMs]);

  return state.name === name ? state : nothing;
}
