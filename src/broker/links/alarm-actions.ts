import { actionPrefix, readAlarmAction } from "../../core/alarms/action.js";
import type { Facts } from "../../core/log/draft.js";
import { alarmChannels } from "../../protocol/alarm.js";
import type { Share } from "./api.js";
import type { Links } from "./links.js";
import type { Neighbour } from "./neighbour.js";

/** The channel here of an alarm's latest event, and the broker where that entered. */
type Whereabouts = (key: string) => { readonly channel: string; readonly site: string } | undefined;

const isSilence = ({ type }: Facts): boolean => type === `${actionPrefix}silence`;

/**
 * What operators do to alarms goes up the tree, and down to the sites that have the alarm. A site is heard on the
 * alarms that it has and on no others, and its silences reach no sibling.
 */
export function alarmActions(links: Links, whereabouts: Whereabouts): Share {
  const alarmOf = (event: Facts): ReturnType<Whereabouts> => whereabouts(readAlarmAction(event)?.key ?? "");
  const isElsewhere = (site: string, from: Neighbour): boolean =>
    !from.leadsTo(site) &&
    (site === links.broker.name || [...links.neighbours.values()].some((each) => each.leadsTo(site)));
  return {
    channel: alarmChannels.actions,
    direction: "both",
    from: "earliest",
    filter: (to) =>
      to.dialled || to.account.books.below.length > 0 || to.isSentAny
        ? undefined
        : `NOT (EXISTS site) OR site = '${to.name}'`,
    sends(to, entry) {
      if (to.dialled) return true;
      if (isSilence(entry)) return !entry.arrival.publisher.startsWith("site:");
      const alarm = alarmOf(entry);
      return to.leadsTo(String(entry.event.site)) || (alarm !== undefined && to.isSent(alarm.channel));
    },
    admit(from, event) {
      if (from.dialled || isSilence(event)) return true;
      const alarm = alarmOf(event);
      if (alarm) return !isElsewhere(alarm.site, from) || from.isSent(alarm.channel);
      // It has overtaken its alarm.
      return !isElsewhere(String(event.event.site), from);
    },
  };
}
