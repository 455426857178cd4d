import type { JSX } from "preact";
import type { Resource, SilenceSpec } from "../../client/index.js";
import type { SilenceStatus } from "../../protocol/resources/silence.js";
import { grouped, timeOf } from "../format.js";
import { useLive } from "../live.js";
import { Act, useDoing } from "../parts/action.js";
import { Empty, Panel, Shown } from "../parts/panel.js";
import { Table } from "../parts/table.js";
import { Tag } from "../parts/tags.js";
import { useSession } from "../session.js";

type Silence = Resource<SilenceSpec, SilenceStatus>;

function scopeText({ key, channel, filter, matchers = [] }: SilenceSpec): string {
  const labels = matchers.map(({ name, value, isRegex, isEqual = true }) => {
    const relation = isRegex ? (isEqual ? "=~" : "!~") : isEqual ? "=" : "!=";
    return `${name}${relation}${JSON.stringify(value)}`;
  });
  return [key && `alarm ${key}`, channel && `channel ${channel}`, filter, ...labels].filter(Boolean).join(", ");
}

export function Silences({ onNew }: { onNew(): void }): JSX.Element {
  const session = useSession();
  const { client } = session;
  const doing = useDoing();
  const silences = useLive("silences", () => client.list("silences"));
  const manages = session.may("manage");
  const what = ({ name, spec }: Silence): JSX.Element => (
    <>
      <code>{scopeText(spec)}</code>
      <small>{[name, spec.createdBy, spec.comment].filter(Boolean).join(" · ")}</small>
    </>
  );
  const state = ({ status }: Silence): JSX.Element => (
    <Tag tone={status.state === "active" ? "warn" : "calm"} icon={status.state === "active" ? "mute" : "clock"}>
      {status.state}
    </Tag>
  );
  const remove = ({ name }: Silence): JSX.Element => (
    <Act doing={doing} deed={() => client.delete("silences", name)} label={`Remove ${name}`}>
      Remove
    </Act>
  );
  const tools = manages && (
    <button type="button" onClick={onNew}>
      New silence…
    </button>
  );
  return (
    <Panel title="Silences" tools={tools}>
      {doing.outcome}
      <Shown live={silences}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty command="tocsin alarms silence uplink --for 2h">Nothing is silenced.</Empty>
          ) : (
            <Table<Silence>
              rows={rows.toSorted(
                (a, b) => Number(a.status.state === "expired") - Number(b.status.state === "expired"),
              )}
              keyOf={({ name }) => name}
              columns={[
                { head: "State", cell: state },
                { head: "Hides", cell: what, class: "main" },
                { head: "Alarms", cell: ({ status }) => grouped(status.alarms), class: "number extra" },
                {
                  head: "Until",
                  cell: ({ status }) => status.changes && timeOf(status.changes),
                  class: "number extra",
                },
                manages && { head: "Action", cell: remove },
              ]}
            />
          )
        }
      </Shown>
    </Panel>
  );
}
