import type { ComponentChildren, JSX } from "preact";
import { ago, timeOf } from "../format.js";
import type { Live } from "../live.js";
import { useSession } from "../session.js";

interface Parent {
  readonly children: ComponentChildren;
}

export function Panel({
  title,
  tools,
  children,
}: Parent & { title: ComponentChildren; tools?: ComponentChildren }): JSX.Element {
  return (
    <section class="panel">
      <div class="head">
        <h2>{title}</h2>
        {tools && <div class="row">{tools}</div>}
      </div>
      {children}
    </section>
  );
}

export function Command({ children }: Parent): JSX.Element {
  return <code class="command">{children}</code>;
}

/** What stands in an empty view: why it is so, and the command that would fill it. */
export function Empty({ command, children }: Parent & { command?: string | undefined }): JSX.Element {
  return (
    <div class="empty">
      <p>{children}</p>
      {command && <Command>{command}</Command>}
    </div>
  );
}

export function Ago({ time }: { time: string | null | undefined }): JSX.Element {
  if (!time) return <span class="quiet">never</span>;
  return (
    <time dateTime={time} title={timeOf(time)}>
      {ago(time)}
    </time>
  );
}

/** Labelled values. Those that are undefined are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  const given = Object.entries(of).filter(([, value]) => value !== undefined);
  return (
    <dl class="facts">
      {given.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function LostNotice(): JSX.Element | null {
  const { lostSince } = useSession();
  if (lostSince === undefined) return null;
  return (
    <p class="outage" role="alert">
      <strong>The connection to the broker is lost.</strong> What you see is from {timeOf(lostSince)}, and is not live.
      Trying again.
    </p>
  );
}

/** The one way in which an answer is shown, so that an old one never passes for live. */
export function Shown<T>({ live, children }: { live: Live<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  const { data, error, at, stale } = live;
  const isTold = useSession().lostSince !== undefined;
  const age = at === undefined ? "" : `Not live: this is from ${timeOf(at)}. `;
  return (
    <>
      {stale && !isTold && (
        <p class={error ? "notice bad" : "notice warn"} role="status">
          {age}
          {error?.message ?? "The broker is slow to answer."}
        </p>
      )}
      {data === undefined ? (
        !error && <p class="empty">Loading…</p>
      ) : (
        <div class={stale ? "shown stale" : "shown"}>{children(data)}</div>
      )}
    </>
  );
}
