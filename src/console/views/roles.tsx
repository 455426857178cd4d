import type { JSX } from "preact";
import type { Resource, RoleSpec, RoleStatus } from "../../client/index.js";
import { grouped, timeOf } from "../format.js";
import { useLive } from "../live.js";
import { Empty, Facts, Panel, Shown } from "../parts/panel.js";
import { Table } from "../parts/table.js";
import { useSession } from "../session.js";

type Role = Resource<RoleSpec, RoleStatus>;

const roleCommand = `echo '{"roles": {"noc": {"allow": [{"actions": ["query", "manage"], "channels": ["*"]}]}}}' | tocsin apply -f -`;

function Permissions({ allow, deny = [] }: Pick<RoleSpec, "allow" | "deny">): JSX.Element {
  const all = [...allow.map((one) => ["may", one] as const), ...deny.map((one) => ["may not", one] as const)];
  return (
    <>
      {all.length === 0 && "may do nothing"}
      {all.map(([verb, { actions, channels, filter }], index) => (
        <div key={index}>
          <strong>{verb}</strong> {actions.join(", ")} <span class="quiet">on</span> <code>{channels.join(", ")}</code>
          {filter && <span class="quiet"> where </span>}
          {filter && <code>{filter}</code>}
        </div>
      ))}
    </>
  );
}

function AllRoles(): JSX.Element {
  const { client } = useSession();
  const roles = useLive("roles", () => client.list("roles"), 5000);
  return (
    <Panel title="Roles">
      <Shown live={roles}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty command={roleCommand}>There is no role yet. To make one:</Empty>
          ) : (
            <Table<Role>
              rows={rows}
              keyOf={({ name }) => name}
              columns={[
                { head: "Role", cell: ({ name }) => <strong>{name}</strong> },
                { head: "Its holders", cell: ({ spec }) => <Permissions {...spec} />, class: "prose" },
                {
                  head: "Carries",
                  cell: ({ spec }) => Object.keys(spec.subscriptions ?? {}).join(", "),
                  class: "extra",
                },
                { head: "Rank", cell: ({ spec }) => spec.rank ?? 0, class: "number" },
                { head: "Connections", cell: ({ status }) => grouped(status.connections), class: "number" },
              ]}
            />
          )
        }
      </Shown>
    </Panel>
  );
}

export function Roles(): JSX.Element {
  const session = useSession();
  const { subject, roles, expires, allow, deny } = session.who;
  const rights = session.isAdministrator ? "may do anything" : <Permissions allow={allow} deny={deny} />;
  return (
    <>
      <Panel title="You">
        <Facts
          of={{
            Subject: subject,
            Roles: roles.join(", ") || "none",
            Until: expires && timeOf(expires),
            Rights: rights,
          }}
        />
      </Panel>
      {session.may("manage") && <AllRoles />}
    </>
  );
}
