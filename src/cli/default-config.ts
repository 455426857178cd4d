import { existsSync } from "node:fs";

/** The config file in the working directory, if there is one. */
export function defaultConfig(): string | undefined {
  return ["tocsin.yaml", "tocsin.yml"].find((name) => existsSync(name));
}
