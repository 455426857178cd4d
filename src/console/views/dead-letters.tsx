import type { JSX } from "preact";
import type { DeadLetter, EventRecord } from "../../client/index.js";
import { counted } from "../format.js";
import { useLive } from "../live.js";
import { Act, useDoing } from "../parts/action.js";
import { Ago, Panel, Shown } from "../parts/panel.js";
import { Table } from "../parts/table.js";
import { Severity } from "../parts/tags.js";
import { useSession } from "../session.js";

type Letter = EventRecord & DeadLetter;

const mostShown = 50;

export function DeadLetters({ name, total, manages }: { name: string; total: number; manages: boolean }): JSX.Element {
  const { client } = useSession();
  const doing = useDoing();
  const page = useLive(name, () => client.deadLetters(name, { limit: mostShown }));
  const what = ({ event, reason, attempts }: Letter): JSX.Element => (
    <>
      <strong>{[event.type, event.subject].filter(Boolean).join(" · ")}</strong>
      <small>
        {reason} ({counted(attempts, "attempt")})
      </small>
    </>
  );
  const replay = ({ letter }: Letter): JSX.Element => (
    <Act doing={doing} deed={() => client.replay(name, [letter])} label={`Replay letter ${letter}`}>
      Replay
    </Act>
  );
  const tools = manages && (
    <>
      <Act doing={doing} deed={() => client.discard(name)} ask={`Discard every dead letter of ${name}, for good?`}>
        Discard all
      </Act>
      <Act doing={doing} deed={() => client.replay(name)} primary>
        Replay all
      </Act>
    </>
  );
  return (
    <Panel title={counted(total, "dead letter")} tools={tools}>
      {doing.outcome}
      <Shown live={page}>
        {({ items }) => (
          <Table<Letter>
            rows={items}
            keyOf={({ letter }) => String(letter)}
            columns={[
              { head: "Severity", cell: ({ event }) => <Severity number={event.severitynumber} /> },
              { head: "Event", cell: what, class: "main" },
              { head: "Given up", cell: ({ at }) => <Ago time={at} />, class: "number extra" },
              manages && { head: "Action", cell: replay },
            ]}
          />
        )}
      </Shown>
      {total > mostShown && <p class="foot">The oldest {mostShown} are shown.</p>}
    </Panel>
  );
}
