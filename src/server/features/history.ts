import { queryRoute, sessionRoutes } from "../../adapters/http/routes/history.js";
import { QueryThread } from "../../adapters/query-thread/query-thread.js";
import { Queries } from "../../broker/history/queries.js";
import { SessionsKind } from "../../broker/history/sessions-kind.js";
import { feature } from "../feature.js";

/** Queries over stored events, and the kinds that they can name. */
export const history = feature({
  create() {
    let sessions: SessionsKind;
    let thread: QueryThread | undefined;
    return {
      kinds(broker) {
        sessions = new SessionsKind(broker.clock);
        return [sessions];
      },
      endpoints(broker) {
        thread = new QueryThread(broker.channels.reader.store);
        const queries = new Queries(broker, thread, { resolvers: [sessions.resolve], missing: () => [] });
        return { routes: [queryRoute(queries), ...sessionRoutes(broker, sessions)] };
      },
      stop: () => thread?.close(),
    };
  },
});
