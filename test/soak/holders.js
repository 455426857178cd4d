import { setTimeout as sleep } from "node:timers/promises";

const read = "/v1/channels/soak.up/events?limit=20";
const bearer = (token) => ({ authorization: `Bearer ${token}` });

/** The top issues tokens and revokes most. Their holders read at any site, and try to publish, which they may not. */
export class Holders {
  /** `{ token, id, subject, isRevoked }` */
  #tokens = [];

  constructor(traffic, sites) {
    this.traffic = traffic;
    this.sites = sites;
  }

  start() {
    const { traffic } = this;
    let serial = 0;
    traffic.repeat([500, 3000], () => this.#issueAndRevoke(`holder${serial++}`));
    for (const site of this.sites) traffic.repeat([300, 1500], () => this.#use(site));
  }

  async #issueAndRevoke(subject) {
    const { traffic } = this;
    const [hq] = this.sites;
    // One that is issued while the clock is in 1970 would have expired by the end.
    const { body } = (await traffic.post(hq, "/v1/tokens", { subject, roles: ["watcher"] })) ?? {};
    if (body && Date.parse(body.expires) > Date.now()) this.#tokens.push({ ...body, isRevoked: false });
    const held = traffic.pick(this.#tokens.slice(-3));
    if (held === undefined || held.isRevoked) return;
    const which = traffic.pick([{ id: held.id }, { subject: held.subject }, { token: held.token }]);
    held.isRevoked = undefined;
    while (!(await traffic.post(hq, "/v1/tokens/revoke", which)) && !traffic.isOver) await sleep(300);
    held.isRevoked = true;
  }

  async #use(site) {
    const { pick, surprises } = this.traffic;
    const held = pick(this.#tokens.slice(-10));
    if (held === undefined) return;
    const { token, subject, isRevoked } = held;
    const ask = (...request) => site.served.request(...request, bearer(token)).catch(() => ({}));
    const { status, body } = await ask("GET", read, undefined);
    if (status === 200 && isRevoked && !site.parent)
      surprises.push(`${site.name} took the revoked token of ${subject}`);
    if (status === 401 && held.isRevoked === false) surprises.push(`${site.name} refused ${subject}: ${body.detail}`);
    // A clear counts at the severity of its alarm.
    if (body?.items?.some(({ event }) => event.severitynumber < 21 && event.alarmstate !== "cleared"))
      surprises.push(`${site.name} showed what a role hides`);
    if ((await ask("POST", "/v1/channels/soak.up/events", { type: "forbidden" })).status < 300)
      surprises.push(`${site.name} took what a role forbids`);
  }

  get counts() {
    return { tokens: this.#tokens.length, revoked: this.#tokens.filter(({ isRevoked }) => isRevoked).length };
  }

  async check(none) {
    for (const site of this.sites) {
      const wrong = [];
      for (const { token, subject, isRevoked } of this.#tokens) {
        const { status } = await site.served.request("GET", read, undefined, bearer(token));
        if (status !== (isRevoked ? 401 : 200)) wrong.push(`${subject} got ${status}`);
      }
      none(`${site.name} is wrong about tokens`, wrong);
    }
  }
}
