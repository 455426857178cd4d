import { alertRoutes } from "../../adapters/alertmanager/alert-routes.js";
import { silenceRoutes } from "../../adapters/alertmanager/silence-routes.js";
import { alarmRoutes } from "../../adapters/http/routes/alarms.js";
import { AlertLeases } from "../../broker/alarms/alert-leases.js";
import { Desk } from "../../broker/alarms/desk.js";
import { inhibitionsKind } from "../../broker/alarms/inhibitions-kind.js";
import { meterAlarms } from "../../broker/alarms/metrics.js";
import { Projection } from "../../broker/alarms/projection.js";
import { SilencesKind } from "../../broker/alarms/silences-kind.js";
import { type AlarmPolicy, type AlarmSettings, alarmSettings, policyOf } from "../../core/alarms/settings.js";
import { within } from "../../protocol/resources/check.js";
import { feature } from "../feature.js";

const checked = (settings: AlarmSettings | undefined): AlarmPolicy => within(["alarms"], () => policyOf(settings));

/** Alarms, with their silences and inhibitions, and Alertmanager's API. */
export const alarms = feature({
  keys: { alarms: alarmSettings.optional() },
  create(settings) {
    const policy = checked(settings.alarms);
    let projection: Projection;
    let leases: AlertLeases;
    return {
      kinds(broker) {
        projection = new Projection(broker);
        leases = new AlertLeases(broker, projection);
        meterAlarms(broker.meters, projection);
        // The projection needs a kind's place in the start: open before the log is replayed, and running after.
        const lifetime = {
          async open() {
            await projection.open();
            projection.board.muting.configure(policy);
          },
          started() {
            projection.start();
            return leases.start();
          },
          stop: () => leases.stop().then(() => projection.stop()),
        };
        return [{ ...inhibitionsKind(projection), ...lifetime }, new SilencesKind(broker, projection)];
      },
      endpoints: (broker) => ({
        routes: [...alarmRoutes(new Desk(broker, projection)), ...alertRoutes(leases, projection), ...silenceRoutes()],
      }),
      reload(next) {
        projection.board.muting.configure(checked(next.alarms));
        projection.poke();
      },
    };
  },
});
