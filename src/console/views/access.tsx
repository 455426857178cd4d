import type { JSX } from "preact";
import { Tabs } from "../parts/fields.js";
import type { Params } from "../place.js";
import { useSession } from "../session.js";
import { Audit, auditChannel } from "./audit.js";
import { Policies } from "./policies.js";
import { Roles } from "./roles.js";
import { Tokens } from "./tokens.js";

export function Access({ params }: { params: Params }): JSX.Element {
  const session = useSession();
  const manages = session.may("manage");
  const parts = [
    { tab: "", title: "Roles", Part: Roles, isOffered: true },
    { tab: "tokens", title: "Tokens", Part: Tokens, isOffered: manages },
    { tab: "policies", title: "Policies", Part: Policies, isOffered: manages || session.seesAll },
    { tab: "audit", title: "Audit trail", Part: Audit, isOffered: session.may("query", auditChannel) },
  ].filter(({ isOffered }) => isOffered);
  const { tab = "", Part = Roles } = parts.find((part) => part.tab === params.tab) ?? {};
  return (
    <>
      <Tabs name="tab" value={tab} options={Object.fromEntries(parts.map((part) => [part.tab, part.title]))} />
      <Part params={params} />
    </>
  );
}
