export const isEntityAlarm = (key) => key.includes("/tocsin/entity/soak.");

/** Each site has two entities on the SDK, of which one falls silent now and then. A tracker at the top follows all. */
export class Entities {
  /** `{ site, name, isAlive, traced }` */
  #entities = [];
  /** By entity, the last state that the tracker was given. */
  #tracked = new Map();
  #traces = 0;

  constructor(traffic, sites) {
    this.traffic = traffic;
    this.sites = sites;
  }

  async start() {
    const { traffic } = this;
    for (const site of this.sites) {
      const [steady, fickle] = ["steady", "fickle"].map((kind) => ({
        site,
        name: `soak.${kind}.${site.name}`,
        isAlive: true,
      }));
      for (const entity of [steady, fickle]) {
        const options = { interval: "300ms", isAlive: () => entity.isAlive };
        entity.traced = await traffic.clients.get(site).trace(entity.name, options);
        this.#entities.push(entity);
      }
      traffic.repeat([1000, 3000], () => Object.assign(fickle, { isAlive: traffic.pick([true, true, false]) }));
    }
    this.#track().catch((error) => traffic.surprises.push(`The tracker threw: ${error.message}`));
  }

  async #track() {
    for await (const { entity, state } of this.traffic.clients.get(this.sites[0]).track("soak.*")) {
      this.#tracked.set(entity, state);
      this.#traces++;
    }
  }

  /** While the brokers still run, or each would wait in vain to say goodbye. */
  end() {
    return Promise.allSettled(this.#entities.map(({ traced }) => traced.exit()));
  }

  get counts() {
    return { traces: this.#traces };
  }

  async check(none) {
    const wrong = [];
    for (const { site, name, isAlive } of this.#entities) {
      const { items: alarms } = await site.get("/v1/alarms");
      const states = {
        "its broker": (await site.get(`/v1/entities/${name}`)).status.state,
        "the tracker": this.#tracked.get(name),
        "its alarm": alarms.some(({ key }) => key.endsWith(`/${name}`)) ? "failed" : "ready",
      };
      for (const [who, state] of Object.entries(states))
        if (state !== (isAlive ? "ready" : "failed")) wrong.push(`${who} has ${name} as ${state}`);
    }
    none("Entities are in the wrong state", wrong);
  }
}
