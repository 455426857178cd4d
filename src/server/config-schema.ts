import { z } from "zod";
import { subscriptionSpec } from "../protocol/resources/subscription.js";
import { assembleForChecking, type Blueprint } from "./assembly.js";
import { settingsSchema } from "./plan.js";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const variable = "\\$\\{";

/** Any value in the file may be written as `${NAME}`. */
function admitVariables(schema: JsonSchema): void {
  if (schema.enum) {
    schema.anyOf = [{ enum: schema.enum }, { pattern: variable }];
    delete schema.enum;
  } else if (schema.type === "integer" || schema.type === "number" || schema.type === "boolean") {
    Object.assign(schema, { type: [schema.type, "string"], pattern: variable });
  }
}

/** Zod states these of every integer and every map. */
function dropTruisms(schema: JsonSchema): void {
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (JSON.stringify(schema.propertyNames) === '{"type":"string"}') delete schema.propertyNames;
}

/** The JSON Schema of a config file, for a broker with these plug-ins. */
export async function configSchema(blueprint: Blueprint): Promise<JsonSchema> {
  const { broker, plugins } = await assembleForChecking(blueprint);
  const sinks = plugins
    .flatMap(({ sinks = {} }) => Object.entries(sinks))
    .map(([name, { schema = z.unknown() }]) => [name, schema.optional()]);
  const sink = z.strictObject(Object.fromEntries(sinks)).optional();
  const subscription = subscriptionSpec.extend({ sink: sink.meta(subscriptionSpec.shape.sink.meta() ?? {}) });
  const sections = broker.resources.kinds().map(({ kind, summary, schema }) => {
    const spec = kind === "subscriptions" ? subscription : schema;
    return [kind, z.record(z.string(), spec).optional().describe(summary)];
  });
  const config = settingsSchema.extend(Object.fromEntries(sections)).meta({ title: "Tocsin's config file" });
  return z.toJSONSchema(config, {
    // The draft that editors know best.
    target: "draft-07",
    io: "input",
    unrepresentable: "any",
    override({ jsonSchema }) {
      dropTruisms(jsonSchema);
      admitVariables(jsonSchema);
    },
  });
}
