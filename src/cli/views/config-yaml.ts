import { Document, type Scalar, visit } from "yaml";
import type { Resource } from "../../protocol/resources/resource.js";
import { harmless } from "../terminal.js";

function yaml(value: unknown, editText: (text: string) => string = (text) => text): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(place, node: Scalar) {
      if (typeof node.value !== "string") return;
      // In double quotes, the escapes that make text harmless read back as that text.
      if (harmless(node.value) !== node.value || /^[‘“„]/.test(node.value)) node.type = "QUOTE_DOUBLE";
      if (place !== "key") node.value = editText(node.value);
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).trimEnd();
}

/** Specs as a config file holds them. What looks like a reference to the environment is escaped, to stay text. */
export function configYaml(kind: string, resources: readonly Resource[]): string {
  const named = new Map(resources.map(({ name, spec }) => [name, spec]));
  return yaml({ [kind]: named }, (text) => text.replaceAll("${", () => "$${"));
}

export function statusComment({ managedBy, status }: Resource): string {
  return yaml({ managedBy, status }).replace(/^/gm, "# ");
}
