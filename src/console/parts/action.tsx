import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../protocol/problem.js";
import { refresh } from "../live.js";
import { useSession } from "../session.js";

export interface Doing {
  /** Something is under way, or the broker is out of reach. */
  readonly barred: boolean;
  /** What the last deed said, or why it failed. */
  readonly outcome: ComponentChildren;
  run(deed: () => Promise<unknown>): Promise<void>;
}

/** Runs what an operator asks for. A deed that resolves with text has that shown. */
export function useDoing(): Doing {
  const { lostSince } = useSession();
  const [state, setState] = useState<{ busy?: boolean; said?: string; failed?: string }>({});
  const { busy = false, said, failed } = state;
  return {
    barred: busy || lostSince !== undefined,
    outcome: (failed ?? said) && (
      <p class={failed ? "notice bad" : "notice good"} role={failed ? "alert" : "status"}>
        {failed ?? said}
      </p>
    ),
    async run(deed) {
      setState({ busy: true });
      try {
        const result = await deed();
        setState(typeof result === "string" ? { said: result } : {});
      } catch (error) {
        setState({ failed: messageOf(error) });
      }
      refresh();
    },
  };
}

interface Props {
  readonly doing: Doing;
  deed(): Promise<unknown>;
  readonly children: ComponentChildren;
  readonly label?: string;
  readonly primary?: boolean;
  readonly disabled?: boolean;
  /** A question that must be answered first, for what cannot be undone. */
  readonly ask?: string;
}

/** While it is barred it keeps the focus, which a disabled button would lose. */
export function Act({ doing, deed, children, label, primary, disabled, ask }: Props): JSX.Element {
  const barred = doing.barred || disabled;
  return (
    <button
      type="button"
      class={primary ? "primary" : undefined}
      aria-label={label}
      aria-disabled={barred}
      onClick={() => barred || (ask && !confirm(ask)) || doing.run(deed)}
    >
      {children}
    </button>
  );
}

/** A form whose button, or Enter, does the deed. */
export function Form({ doing, deed, children, label, disabled }: Props): JSX.Element {
  const barred = doing.barred || disabled;
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!barred) void doing.run(deed);
  };
  return (
    <form class="stack" onSubmit={submit}>
      {children}
      {doing.outcome}
      <div class="row">
        <button type="submit" class="primary" aria-disabled={barred}>
          {label}
        </button>
      </div>
    </form>
  );
}
