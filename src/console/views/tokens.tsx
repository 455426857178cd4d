import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { IssuedToken, TokenInfo } from "../../client/index.js";
import { timeOf } from "../format.js";
import { useLive } from "../live.js";
import { Act, Form, useDoing } from "../parts/action.js";
import { Drawer } from "../parts/drawer.js";
import { Text } from "../parts/fields.js";
import { Ago, Command, Empty, Panel, Shown } from "../parts/panel.js";
import { Table } from "../parts/table.js";
import { useSession } from "../session.js";

function TokenForm({ onClose }: { onClose(): void }): JSX.Element {
  const { client } = useSession();
  const doing = useDoing();
  const [subject, setSubject] = useState("");
  const [roles, setRoles] = useState("");
  const [ttl, setTtl] = useState("30d");
  const [issued, setIssued] = useState<IssuedToken>();
  const issue = async (): Promise<void> =>
    setIssued(await client.tokens.issue({ subject, roles: roles.split(/[\s,]+/).filter(Boolean), ttl }));
  return (
    <Drawer title="New token" onClose={onClose}>
      {issued ? (
        <>
          <p class="notice good" role="status">
            This is the token of {issued.subject}. Copy it now: it is never shown again.
          </p>
          <Command>{issued.token}</Command>
        </>
      ) : (
        <Form doing={doing} deed={issue} label="Issue" disabled={!subject || !roles}>
          <Text label="For whom" value={subject} onValue={setSubject} />
          <Text label="Roles" value={roles} onValue={setRoles} hint="with commas between" />
          <Text label="For how long" value={ttl} onValue={setTtl} />
        </Form>
      )}
    </Drawer>
  );
}

export function Tokens(): JSX.Element {
  const { client } = useSession();
  const doing = useDoing();
  const [isIssuing, setIssuing] = useState(false);
  const tokens = useLive("tokens", () => client.tokens.list(), 5000);
  const holder = ({ subject, roles }: TokenInfo): JSX.Element => (
    <>
      <strong>{subject}</strong> <small>{roles.join(", ")}</small>
    </>
  );
  const revoke = ({ id, subject }: TokenInfo): JSX.Element => (
    <Act
      doing={doing}
      deed={() => client.tokens.revoke({ id })}
      label={`Revoke the token of ${subject}`}
      ask={`Revoke this token of ${subject}?`}
    >
      Revoke
    </Act>
  );
  const tools = (
    <button type="button" onClick={() => setIssuing(true)}>
      New token…
    </button>
  );
  return (
    <Panel title="Tokens in force" tools={tools}>
      {doing.outcome}
      <Shown live={tokens}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty command="tocsin token issue NAME --role ROLE">No token is in force. To issue one:</Empty>
          ) : (
            <Table<TokenInfo>
              rows={rows}
              keyOf={({ id }) => id}
              columns={[
                { head: "Holder", cell: holder, class: "main" },
                { head: "Issued by", cell: ({ issuedBy }) => issuedBy, class: "extra" },
                { head: "Issued", cell: ({ issued }) => <Ago time={issued} />, class: "number extra" },
                { head: "Expires", cell: ({ expires }) => timeOf(expires), class: "number" },
                { head: "Action", cell: revoke },
              ]}
            />
          )
        }
      </Shown>
      {isIssuing && <TokenForm onClose={() => setIssuing(false)} />}
    </Panel>
  );
}
