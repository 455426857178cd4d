import { urlOf, World } from "./world.js";

const token = "secret";
const share = ["alerts", "metrics", "news", "ledger", "quotes"];
export const mail = "tocsin.mail";
export const subjects = ["gold", "oil", "tin"];

/** What a subscription may ask for, with the same in JavaScript, for the checks. */
const tastes = [
  { channel: "alerts", filter: "severitynumber >= 21", takes: (event) => event.severitynumber >= 21 },
  { channel: "alerts", filter: "type = 'fan'", takes: (event) => event.type === "fan" },
  { channel: "metrics", takes: () => true },
  { channel: "news", filter: "type = 'disk'", takes: (event) => event.type === "disk" },
  { channel: "n*", takes: () => true },
  { channel: "ledger", takes: () => true },
];

/** One run: a dynamic tree under load, through faults that the seed picks, and then left to heal. */
export class Story {
  /** Every event that was offered: `{ channel, event, origin, at, isAcknowledged }`. */
  events = [];
  /** `{ node, name, channel, takes, from }`: it must get what was published after `from`. */
  subscriptions = [];
  /** By channel. */
  lastSubscribed = new Map();
  /** The brokers that have read last values. */
  readers = new Set();
  /** Brokers that never come back, and take their disks with them. */
  dead = new Set();
  /** What happened, for the report of a failure. */
  diary = [];
  counts = { crashes: 0, partitions: 0, rebalances: 0, retries: 0, moves: 0, duplicates: 0 };
  #isOver = false;

  constructor(seed, { brokers = 200, seconds = 30 } = {}) {
    this.world = new World(seed);
    this.size = brokers;
    this.seconds = seconds;
  }

  get living() {
    return this.nodes.filter((node) => !this.dead.has(node));
  }

  async build() {
    const { world } = this;
    const gateways = Math.max(6, Math.ceil(this.size / 10));
    this.nodes = [];
    for (let n = 0; n < this.size; n++) {
      const isGateway = n < gateways;
      const name = n === 0 ? "hq" : `${isGateway ? "g" : "s"}${n}`;
      const links = isGateway ? { sites: { accept: { token, share, join: true } } } : {};
      if (isGateway) links.peers = { accept: { token: "peer", share } };
      if (n > 0) links.up = { url: urlOf(this.#pick(this.nodes.slice(0, gateways)).name), token, share, join: true };
      // A few fixed links beside the tree make rings, round which events come twice.
      if (isGateway && n % 10 === 5) {
        const url = this.#pick(
          this.nodes
            .slice(1)
            .map((node) => urlOf(node.name))
            .filter((each) => each !== links.up.url),
        );
        links.across = { url, token: "peer", share };
      }
      const node = await world.add(name, {
        routing: {
          class: isGateway ? "gateway" : "leaf",
          capacity: Math.ceil((1.6 * this.size) / gateways),
          patience: "2m",
        },
        at: [this.#below(80), this.#below(80)],
        skewMs: this.#below(10) === 0 ? this.#below(7_200_000) - 3_600_000 : 0,
        diskMs: 10 + this.#below(30),
        declared: { links, channels: { ledger: { order: "causal" } } },
        wire: (broker) => broker.post.carry(mail),
      });
      this.nodes.push(node);
      await world.run(isGateway ? 150 : 10);
    }
    this.gateways = this.nodes.slice(1, gateways);
    this.#subscribe(this.nodes[0], { channel: "alerts", takes: () => true });
    this.#subscribe(this.nodes[0], { channel: "private", takes: () => false });
    for (let n = 0; n < Math.max(tastes.length, this.size / 16); n++)
      this.#subscribe(this.#pick(this.nodes), tastes[n % tastes.length]);
    await world.run("3s");
  }

  /** One act. A second, after a quiet time, has to recover from a settled time that is no longer the beginning. */
  async play() {
    this.#isOver = false;
    for (let step = 0; step < this.seconds * 10; step++) {
      if (step % 2 === 0) this.#publish();
      if (this.#below(25) === 0) this.#fault();
      if (this.#below(150) === 0) this.#subscribe(this.#pick(this.living), this.#pick(tastes.slice(-3)));
      if (this.#below(50) === 0) this.#read(this.#pick(this.living));
      if (step === this.seconds * 3 || step === this.seconds * 7) this.#destroy();
      await this.world.run(100);
    }
    this.#isOver = true;
    this.world.cuts.clear();
    for (const node of this.living) if (!node.isUp) await node.start();
  }

  /** Counters start again with the broker. */
  tally(node) {
    this.counts.moves += node.routing.tree.moves;
    for (const { account } of node.links.neighbours.values()) this.counts.duplicates += account.received.duplicates;
  }

  #below(bound) {
    return Math.floor(this.world.random() * bound);
  }

  #pick(items) {
    return items[this.#below(items.length)];
  }

  #note(text) {
    this.diary.push(`${(this.world.clock.now().mono / 1000).toFixed(1)}s ${text}`);
  }

  #subscribe(node, { takes, ...spec }) {
    if (!node.isUp) return;
    const name = `sub${this.diary.length}`;
    const fromStart = this.#below(4) === 0;
    // It counts from its own clock's reading, which another broker knows only to within a moment.
    const from = fromStart ? 0 : this.world.clock.now().mono + 500;
    this.#note(
      `${node.name} subscribes ${name} to ${spec.channel} ${spec.filter ?? ""}${fromStart ? " from earliest" : ""}`,
    );
    const { broker } = node.rig;
    node.rig.put("subscriptions", name, { ...spec, from: fromStart ? "earliest" : "latest" }).then(
      () =>
        node.isUp &&
        node.rig.broker === broker &&
        this.subscriptions.push({ node, name, takes, from, channel: spec.channel.replace("n*", "news") }),
      () => {},
    );
    this.lastSubscribed.set(spec.channel.replace("n*", "news"), this.world.clock.now().mono + 500);
    node.tastes = [...(node.tastes ?? []), { takes, channel: spec.channel.replace("n*", "news") }];
  }

  #read(node) {
    if (!node.isUp) return;
    this.readers.add(node);
    node.rig.broker.intents.last("quotes", this.#pick(subjects))?.catch(() => {});
  }

  #publish() {
    const channel = this.#pick([
      "alerts",
      "alerts",
      "alerts",
      "metrics",
      "metrics",
      "news",
      "ledger",
      "quotes",
      "private",
      mail,
    ]);
    const few = channel === "ledger" ? this.subscriptions.filter((each) => each.channel === channel) : [];
    const node = channel === "quotes" ? this.nodes[0] : few.length > 0 ? this.#pick(few).node : this.#pick(this.nodes);
    if (!node.isUp) return;
    const batch = Array.from({ length: 1 + this.#below(4) }, () => {
      const event = {
        id: `e${this.events.length}`,
        type: this.#pick(["disk", "fan", "door"]),
        severitynumber: this.#pick([9, 9, 17, 21]),
      };
      if (channel === "quotes") event.subject = this.#pick(subjects);
      if (channel === mail && this.#below(20) > 0) event.recipient = this.#pick(this.nodes).name;
      // All that its broker holds of the channel is a cause of it.
      const causes = node.rig.broker.channels.head(channel);
      this.events.push({
        channel,
        event,
        origin: node,
        at: this.world.clock.now().mono,
        causes,
      });
      return this.events.at(-1);
    });
    this.#offer(node, batch);
  }

  /** A publisher that hears nothing sends the same again. */
  #offer(node, batch) {
    const { broker } = node.rig;
    const { channel } = batch[0];
    if (node.isUp) {
      const drafts = node.rig.drafts(batch.map(({ event }) => event));
      const stored =
        channel === mail
          ? broker.channels.record(mail, drafts, "test")
          : broker.channels.publish(channel, drafts, { subject: "test" });
      stored.then(
        () => {
          if (node.isUp && node.rig.broker === broker) for (const each of batch) each.isAcknowledged = true;
        },
        () => {},
      );
    }
    this.world.clock.after(2000, () => {
      if (batch[0].isAcknowledged || this.dead.has(node)) return;
      this.counts.retries += Number(node.isUp);
      this.#offer(node, batch);
    });
  }

  #fault() {
    const { world } = this;
    const lasts = 500 + this.#below(20_000);
    const gateway = this.#pick([this.nodes[0], ...this.gateways]);
    const kind = this.#below(10);
    if (kind < 4) {
      // A broker that has just been written to has the most to lose.
      const node = [gateway, gateway, this.#pick(this.nodes), this.events.at(-1)?.origin ?? gateway][kind];
      if (!node.isUp) return;
      this.#kill(node, `crashes for ${lasts} ms`);
      this.counts.crashes++;
      world.clock.after(lasts, () => !this.#isOver && !node.isUp && !this.dead.has(node) && node.start());
    } else if (kind < 9) {
      const region = this.nodes.filter(({ at }) => Math.hypot(at[0] - gateway.at[0], at[1] - gateway.at[1]) < 15);
      const names = (kind < 7 ? [gateway] : region).map(({ name }) => name);
      const others = kind === 4 && gateway.isUp && gateway.parent() ? [gateway.parent()] : undefined;
      this.#note(`${names} cut from ${others ?? "all"} for ${lasts} ms`);
      this.counts.partitions++;
      world.clock.after(lasts, world.cut(names, others));
    } else if (gateway.isUp) {
      this.#note(`${gateway.name} rebalances`);
      this.counts.rebalances++;
      gateway.routing.tree.rebalance();
    }
  }

  /** Cut from its parent first, so that it dies holding events that it has acknowledged and not passed on. */
  #destroy() {
    const busy = this.gateways.filter(
      (node) => node.isUp && node.parent() && node.routing.tree.hops.members().length > 1,
    );
    const node = this.#pick(busy);
    if (node === undefined || this.dead.size >= this.gateways.length / 2) return;
    this.world.cut([node.name], [node.parent()]);
    this.dead.add(node);
    this.world.clock.after(5000, () => node.isUp && this.#kill(node, "is destroyed"));
  }

  #kill(node, how) {
    this.#note(`${node.name} ${how}`);
    this.tally(node);
    node.kill();
  }
}
