import type { JSX } from "preact";
import { isOwnChannel } from "../../protocol/names.js";
import { ChannelField, FilterField, Tabs } from "../parts/fields.js";
import { Empty } from "../parts/panel.js";
import { amend, type Params } from "../place.js";
import { usePulse } from "../pulse.js";
import { useSession } from "../session.js";
import { EventDetail } from "./event-detail.js";
import { publishCommand } from "./event-table.js";
import { History, Period } from "./history.js";
import { Tail } from "./tail.js";

export function Events({ params }: { params: Params }): JSX.Element {
  const session = useSession();
  const pulse = usePulse().data;
  const mayQuery = session.may("query");
  const { tab, channel, filter, event, source, position } = params;
  const isHistory = mayQuery && tab === "history";
  const selection = { channel: channel ?? "*", filter };
  // The broker refuses a pattern in which the caller has no channel, as a narrow role has none until the first event.
  const action = mayQuery ? "query" : "subscribe";
  const hasChannels =
    session.may(action, "*") || pulse?.channels.some(({ name }) => !isOwnChannel(name) && session.may(action, name));
  return (
    <>
      {mayQuery && <Tabs name="tab" value={tab} options={{ "": "Live", history: "History" }} />}
      <div class="toolbar">
        <FilterField value={filter} onValue={(filter) => amend({ filter })} />
        <ChannelField value={channel} onValue={(channel) => amend({ channel })} />
        {isHistory && <Period params={params} />}
      </div>
      {!channel && !hasChannels ? (
        pulse && (
          <Empty command={publishCommand("*")}>
            No channel that your roles reach has had an event. To publish one:
          </Empty>
        )
      ) : isHistory ? (
        <History {...selection} from={params.from} to={params.to} />
      ) : (
        <Tail key={JSON.stringify(selection)} {...selection} />
      )}
      {event && params.in && <EventDetail channel={params.in} id={event} source={source} position={position} />}
    </>
  );
}
