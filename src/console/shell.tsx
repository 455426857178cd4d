import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { compact } from "./format.js";
import { Icon } from "./parts/icon.js";
import { Empty, LostNotice } from "./parts/panel.js";
import { linkTo, usePlace } from "./place.js";
import { PulseContext, sum, useTakenPulse } from "./pulse.js";
import { useSession } from "./session.js";
import { switchTheme } from "./theme.js";
import { views } from "./views.js";

export function Shell({ signOut }: { signOut: (() => void) | undefined }): JSX.Element {
  const session = useSession();
  const pulse = useTakenPulse(session);
  const { view: path, params } = usePlace();
  const main = useRef<HTMLElement>(null);
  const { who, lostSince } = session;
  const offered = views.filter((view) => view.isFor(session));
  const view = path === "" ? offered[0] : offered.find((each) => each.path === path);
  const current = pulse.stale ? undefined : pulse.data;
  const unanswered = sum(current?.alarms ?? [], (group) => group.count - group.acknowledged);
  const badges: Record<string, number | undefined> = {
    alarms: unanswered,
    network: current?.network?.sites.filter(({ state }) => state !== "up").length,
  };

  const mark = lostSince ? "Connection lost · " : unanswered > 0 ? `(${unanswered}) ` : "";
  useEffect(() => {
    document.title = `${mark}${view?.title ?? "Tocsin"} · ${who.broker.name}`;
  });
  useEffect(() => scrollTo(0, 0), [path]);

  return (
    <div class={lostSince ? "shell lost" : "shell"}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the view
      </button>
      <header class="side">
        <p class="brand">
          <Icon name="bell" /> Tocsin <span class="broker">{who.broker.name}</span>
        </p>
        <nav aria-label="Views">
          {offered.map((each) => (
            <a key={each.path} href={linkTo(each.path)} aria-current={each === view ? "page" : undefined}>
              <Icon name={each.icon} /> {each.title}{" "}
              {Boolean(badges[each.path]) && <span class="badge">{compact(badges[each.path] as number)}</span>}
            </a>
          ))}
        </nav>
        <div class="account">
          <p class={lostSince ? "contact bad" : "contact good"} role="status">
            <Icon name={lostSince ? "cross" : "dot"} /> {lostSince ? "Not live" : "Live"}
          </p>
          {signOut && <span class="subject">{who.subject}</span>}
          <button type="button" class="bare" aria-label="Switch between light and dark" onClick={switchTheme}>
            <Icon name="theme" />
          </button>
          {signOut && (
            <button type="button" class="bare" aria-label="Sign out" title="Sign out" onClick={signOut}>
              <Icon name="leave" />
            </button>
          )}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <LostNotice />
        <h1>{view?.title ?? "Nothing to show"}</h1>
        <PulseContext.Provider value={pulse}>
          {view ? (
            <view.Page params={params} />
          ) : (
            <Empty command="tocsin token whoami">There is no such view, or your roles do not allow it.</Empty>
          )}
        </PulseContext.Provider>
      </main>
    </div>
  );
}
