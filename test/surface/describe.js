// The public surface as text, a name to a line, so that a change to it is a short diff.
import { readFileSync } from "node:fs";
import { Command } from "commander";
import { commands } from "../../dist/cli/commands.js";
import { scratch } from "../support/scratch.js";
import { tocsin } from "../support/serve.js";

export const root = new URL("../../", import.meta.url);

const lines = (list) => `${[...new Set(list)].sort().join("\n")}\n`;

/** JSON in which each key of the config that has none beneath it takes one line. */
function byKey(value, indent = "") {
  const flat = JSON.stringify(value);
  if (!flat.includes('"properties":{"')) return flat;
  return spread(value, indent);
}

function spread(value, indent) {
  const inner = `${indent} `;
  if (Array.isArray(value)) return `[\n${value.map((item) => inner + byKey(item, inner)).join(",\n")}\n${indent}]`;
  const members = Object.entries(value).map(
    ([key, member]) => `${inner}${JSON.stringify(key)}: ${(key === "properties" ? spread : byKey)(member, inner)}`,
  );
  return `{\n${members.join(",\n")}\n${indent}}`;
}

async function configSchema() {
  const { code, stdout, stderr } = await tocsin(["schema"]);
  if (code !== 0) throw new Error(stderr);
  return `${byKey(JSON.parse(stdout))}\n`;
}

/** Every command and subcommand, with the words that call it. */
export async function commandTree() {
  const walk = (command, words) => [
    { words, command },
    ...command.commands.flatMap((each) => walk(each, `${words} ${each.name()}`)),
  ];
  const found = [];
  for (const { name, load } of commands) {
    const command = new Command(name);
    (await load()).define(command);
    found.push(...walk(command, name));
  }
  return found;
}

async function flags() {
  return lines(
    (await commandTree()).map(({ words, command }) => {
      const operands = command.registeredArguments.map((each) => {
        const name = each.name() + (each.variadic ? "..." : "");
        return each.required ? `<${name}>` : `[${name}]`;
      });
      const options = command.options.map(
        ({ flags, envVar }) => flags.replace(", ", "|") + (envVar ? `$${envVar}` : ""),
      );
      const all = options.join(" ").replace(/--url \S+ --token \S+ --ca \S+ --json/, "CLIENT");
      const names = [words, ...command.aliases()].join("|");
      return [names, ...operands, all].join(" ").trim();
    }),
  );
}

/** A schema with no prose and no bounds. A name with `?` may be absent. */
function shape(schema = {}) {
  const { $ref, properties, required = [], items, additionalProperties: rest, type } = schema;
  const choices = schema.anyOf ?? schema.oneOf;
  if ($ref) return $ref.split("/").at(-1);
  if (choices) return choices.map(shape).join("|");
  if (schema.enum || "const" in schema) return (schema.enum ?? [schema.const]).map((each) => `'${each}'`).join("|");
  if (items) return `[${shape(items)}]`;
  if (type !== "object") return [type ?? "any"].flat().join("|");
  const members = Object.entries(properties ?? {}).map(
    ([name, member]) => `${name}${required.includes(name) ? "" : "?"}: ${shape(member)}`,
  );
  return `{${[...members, ...(rest && !members.length ? [`*: ${shape(rest)}`] : [])].join(", ")}}`;
}

function http({ paths, components }, kinds) {
  const bodies = (content = {}) =>
    Object.entries(content).map(
      ([type, { schema }]) => `${type === "application/json" ? "" : `${type} `}${shape(schema)}`,
    );
  const routes = Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, { operationId, parameters, requestBody, responses, ...rest }]) => {
      const query = parameters.filter((each) => each.in === "query").map(({ name }) => name);
      const answers = Object.entries(responses)
        .filter(([status]) => status !== "default")
        .map(([status, { content }]) => [status, ...bodies(content)].join(" "));
      const head = [path + (query.length ? `?${query.join("&")}` : ""), method.toUpperCase(), operationId];
      return [...head, `(${rest["x-action"]})`, ...bodies(requestBody?.content), "=>", answers.join("; ")].join(" ");
    }),
  );
  // The specs of the kinds are pinned by the config's schema.
  const specs = kinds.map((kind) =>
    shape(paths[`/v1/${kind}/{name}`].put.requestBody.content["application/json"].schema),
  );
  const schemas = Object.entries(components.schemas).filter(([name]) => !specs.includes(name));
  return lines([...routes, ...schemas.map(([name, schema]) => `${name} = ${shape(schema)}`)]);
}

function membersOf(object, prefix) {
  const names = Object.keys(object);
  for (let at = Object.getPrototypeOf(object); at !== Object.prototype; at = Object.getPrototypeOf(at))
    names.push(...Object.getOwnPropertyNames(at).filter((name) => name !== "constructor"));
  return names.map((name) => `${prefix}.${name}`);
}

/** What each entry of the package exports, types included. */
function exported() {
  const { exports } = JSON.parse(readFileSync(new URL("package.json", root), "utf8"));
  return Object.entries(exports).flatMap(([entry, { types }]) => {
    if (!types) return [];
    const text = readFileSync(new URL(types, root), "utf8");
    const listed = [...text.matchAll(/^export (?:type )?\{([^}]+)\}/gm)].flatMap(([, names]) => names.split(","));
    const declared = [...text.matchAll(/^export (?:declare )?\w+ (\w+)/gm)].map(([, name]) => name);
    const names = [...listed, ...declared].flatMap((name) => /(\w+)\s*$/.exec(name)?.[1] ?? []);
    return names.map((name) => `tocsin${entry.slice(1)}: ${name}`);
  });
}

async function served() {
  const [{ connect }, { startBroker }] = await Promise.all([import("tocsin"), import("tocsin/server")]);
  const broker = await startBroker({ listen: "127.0.0.1:0", data: scratch(), log: { level: "silent" } });
  const client = await connect(broker.url);
  try {
    const text = async (path) => (await fetch(broker.url + path)).text();
    const groups = Object.entries(client).filter(([, member]) => typeof member === "object");
    const members = [
      ...membersOf(client, "client"),
      ...groups.flatMap(([name, group]) => membersOf(group, `client.${name}`)),
    ];
    const metrics = [...(await text("/metrics")).matchAll(/^# TYPE (tocsin_.*)/gm)].map(([, metric]) => metric);
    return {
      "test/surface/http.txt": http(JSON.parse(await text("/openapi.json")), (await client.info()).kinds),
      "test/surface/exports.txt": lines([...exported(), ...members]),
      "test/surface/metrics.txt": lines(metrics),
    };
  } finally {
    await client.close();
    await broker.close();
  }
}

/** The text that each file should hold, by its path from the root. */
export async function describeSurface() {
  return {
    "deploy/tocsin.schema.json": await configSchema(),
    "test/surface/cli.txt": await flags(),
    ...(await served()),
  };
}
