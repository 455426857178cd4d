import type { JSX } from "preact";
import type { IconName } from "./parts/icon.js";
import type { Params } from "./place.js";
import type { Session } from "./session.js";
import { Alarms } from "./views/alarms.js";
import { Overview } from "./views/overview.js";

interface View {
  readonly path: string;
  readonly title: string;
  readonly icon: IconName;
  isFor(session: Session): boolean;
  Page(props: { params: Params }): JSX.Element;
}

export const views: readonly View[] = [
  { path: "overview", title: "Overview", icon: "gauge", isFor: (it) => it.reads, Page: Overview },
  { path: "alarms", title: "Alarms", icon: "bell", isFor: (it) => it.may("query"), Page: Alarms },
];
