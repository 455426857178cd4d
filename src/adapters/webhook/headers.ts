import { z } from "zod";
import { SpecError } from "../../protocol/resources/check.js";
import { secretText } from "../network/sink-fields.js";

export const headersField = z.record(z.string(), secretText).optional().describe("More request headers.");

const reserved =
  /^(content-length|transfer-encoding|connection|upgrade|expect|trailer|webhook-(id|timestamp|signature)|tocsin-.*)$/;

/** The option `headers`, checked, by lower-case name. */
export function checkHeaders(headers: Readonly<Record<string, string>> = {}): [name: string, value: string][] {
  return Object.entries(headers).map(([name, written]) => {
    const fault = (reason: string): SpecError => new SpecError(["headers", name], reason);
    // A token read from a file or a YAML block often ends in a line break.
    const value = written.trim();
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw fault("this is not a header name. Use letters, digits and dashes.");
    if (reserved.test(name.toLowerCase())) throw fault("the broker sets this header itself. Remove it.");
    if (/[^\t -~]/.test(value)) throw fault("a header's value must be one line of ASCII. Percent-encode the rest.");
    return [name.toLowerCase(), value];
  });
}
