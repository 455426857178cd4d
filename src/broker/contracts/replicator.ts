import { type Network, networkOf, type Resource } from "../../core/contracts/network.js";
import { type JetstreamSpec, replicasOf } from "../../protocol/cluster.js";
import type { ChannelSpec } from "../../protocol/resources/channel.js";
import type { NetworkSpec } from "../../protocol/resources/network.js";
import type { BrokerApi } from "../api.js";
import { connectionName } from "./messages.js";

/** The servers of this broker's cluster as a plan sees them, and the replicas that a plan needs of them. */
export class Replicator {
  readonly #servers: Resource[] = [];

  constructor(
    private readonly broker: BrokerApi,
    spec: NetworkSpec,
    private readonly cluster: JetstreamSpec | undefined,
  ) {
    if (cluster === undefined) return;
    const { holders, resources } = networkOf(spec, true);
    const declared = holders.map((holder) => resources.get(holder) as Resource);
    // The cluster chooses the servers itself, so a plan can count on no better than the worst of them.
    const working = ({ availability, latency }: Resource): number => availability * (latency.at(-1)?.[1] ?? 0);
    const availability = Math.min(...declared.map(working));
    const latency = [[Math.max(...declared.map((each) => each.latency.at(-1)?.[0] ?? 0)), 1]] as const;
    this.#servers = holders
      .slice(0, replicasOf(undefined, cluster))
      .map((name) => ({ name, availability, latency, cost: 1 }));
  }

  /** For a contract whose only supplier is this broker. */
  withServers(network: Network): Network {
    const here = this.broker.name;
    const servers = this.#servers.filter(({ name }) => !network.resources.has(name));
    const holders = servers.map(({ name }) => name);
    const joins = holders.map((to) => ({ name: connectionName(here, to), from: here, to, oneWay: false }));
    const added = [
      ...servers,
      ...joins.map(({ name }): Resource => ({ name, availability: 1, latency: [[0, 1]], cost: 0 })),
    ];
    return {
      ...network,
      holders,
      resources: new Map([...network.resources, ...added.map((each) => [each.name, each] as const)]),
      processors: [...network.processors, ...holders],
      connections: [...network.connections, ...joins],
    };
  }

  /** Gives the channel at least so many replicas. It never takes one away. */
  async ensure(channel: string, replicas: number): Promise<void> {
    const { resources } = this.broker;
    const spec = resources.declared("channels").get(channel)?.spec as ChannelSpec | undefined;
    if (this.cluster === undefined || replicasOf(spec?.replication, this.cluster) >= replicas) return;
    const { depth: _depth, ...rest } = spec?.replication ?? {};
    await resources.put("channels", channel, { ...spec, replication: { ...rest, replicas } }, { subject: "contracts" });
  }
}
