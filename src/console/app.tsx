import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Client, connect, TocsinError } from "../client/index.js";
import { refresh, useLive } from "./live.js";
import { Session, SessionContext } from "./session.js";
import { Shell } from "./shell.js";
import { SignIn } from "./sign-in.js";
import { forget, recall, remember } from "./storage.js";

const isRefusal = (error: unknown): error is TocsinError =>
  error instanceof TocsinError && error.kind === "unauthenticated";

/** Signs in, and from then on keeps asking who is signed in: that shows a lost broker, and a revoked token. */
export function App(): JSX.Element {
  const [entry, setEntry] = useState<{ token?: string | undefined; keep?: boolean }>(() => ({
    token: recall("token"),
  }));
  const [round, setRound] = useState(0);
  const client = useRef<Client>();
  // A token that was refused is not tried again and again, which would fill the audit trail.
  const refusal = useRef<TocsinError>();
  const contact = useLive(round, async () => {
    if (refusal.current) throw refusal.current;
    const address = new URL(".", location.href);
    client.current ??= await connect(address.origin + address.pathname, { token: entry.token, transport: "http" });
    return { client: client.current, who: await client.current.tokens.whoami() };
  });
  const { data, error, stale, at } = contact;
  if (isRefusal(error)) refusal.current = error;
  const lostSince = stale ? at : undefined;
  const session = useMemo(
    () => data && new Session(data.client, data.who, lostSince),
    [data?.client, JSON.stringify(data?.who), lostSince],
  );

  function enter(token: string | undefined, keep?: boolean): void {
    forget("token");
    void client.current?.close();
    client.current = undefined;
    refusal.current = undefined;
    setEntry({ token, keep });
    setRound(round + 1);
  }

  useEffect(() => {
    if (!session || stale) return;
    if (entry.token && entry.keep !== undefined)
      remember("token", entry.token, entry.keep ? "localStorage" : "sessionStorage");
    refresh();
  }, [session]);

  if (isRefusal(error)) return <SignIn refusal={entry.token && error.message} onToken={enter} />;
  if (!session) return <main class="gate">{error ? <p role="alert">{error.message}</p> : <p>Connecting…</p>}</main>;
  return (
    <SessionContext.Provider value={session}>
      <Shell key={round} signOut={entry.token ? () => enter(undefined) : undefined} />
    </SessionContext.Provider>
  );
}
