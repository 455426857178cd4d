import type { ClusterStatus, ReplicationSpec, ReplicationStatus } from "../../protocol/cluster.js";

/** What a broker knows of the cluster that it leads. */
export interface Cluster {
  /** False whenever another broker could have taken over. Nothing may be delivered then. */
  readonly isLeading: boolean;
  /** Says how a channel is to be held from now on. Throws a SpecError if the servers cannot do that. */
  place(channel: string, spec: ReplicationSpec | undefined): Promise<void>;
  replication(channel: string): ReplicationStatus;
  status(): ClusterStatus;
}
