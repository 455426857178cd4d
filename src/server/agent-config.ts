import type { ConfigValue } from "./config-file.js";

export interface AgentFlags {
  readonly hub?: string | undefined;
  readonly token?: string | undefined;
  readonly label?: Readonly<Record<string, string>> | undefined;
}

/** Anything that is not a map stays as it is written, to be refused in its place. */
function amended(section: unknown, amend: (map: ConfigValue) => ConfigValue): unknown {
  const given = section ?? {};
  return typeof given === "object" && !Array.isArray(given) ? amend(given as ConfigValue) : given;
}

/** What `tocsin agent` adds to a config: knowledge of its own machine, and whatever its flags say. */
export function asAgent({ hub, token, label }: AgentFlags): (config: ConfigValue) => ConfigValue {
  const link = { ...(hub && { url: hub }), ...(token && { token }) };
  return (config) => ({
    ...config,
    knowledge: amended(config.knowledge, (sources) => ({ system: { system: {} }, ...sources })),
    agent: amended(config.agent, (agent) => ({
      ...agent,
      labels: amended(agent.labels, (labels) => ({ ...labels, ...label })),
    })),
    links: amended(config.links, (links) =>
      hub || (token && links.hub) ? { ...links, hub: amended(links.hub, (spec) => ({ ...spec, ...link })) } : links,
    ),
  });
}
