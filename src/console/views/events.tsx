import type { JSX } from "preact";
import { ChannelField, FilterField, Tabs } from "../parts/fields.js";
import { amend, type Params } from "../place.js";
import { useSession } from "../session.js";
import { EventDetail } from "./event-detail.js";
import { History, Period } from "./history.js";
import { Tail } from "./tail.js";

export function Events({ params }: { params: Params }): JSX.Element {
  const mayQuery = useSession().may("query");
  const { tab, channel, filter, event, source, position } = params;
  const isHistory = mayQuery && tab === "history";
  const selection = { channel: channel ?? "*", filter };
  return (
    <>
      {mayQuery && <Tabs name="tab" value={tab} options={{ "": "Live", history: "History" }} />}
      <div class="toolbar">
        <FilterField value={filter} onValue={(filter) => amend({ filter })} />
        <ChannelField value={channel} onValue={(channel) => amend({ channel })} />
        {isHistory && <Period params={params} />}
      </div>
      {isHistory ? (
        <History {...selection} from={params.from} to={params.to} />
      ) : (
        <Tail key={JSON.stringify(selection)} {...selection} />
      )}
      {event && params.in && <EventDetail channel={params.in} id={event} source={source} position={position} />}
    </>
  );
}
