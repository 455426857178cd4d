import { RE2JS } from "re2js";
import { limits } from "../../protocol/limits.js";
import { messageOf } from "../../protocol/problem.js";
import { SpecError } from "../../protocol/resources/check.js";
import { quote } from "../../protocol/wording.js";

/** A user's regular expression, on an engine that takes linear time. Throws a SpecError. */
export function compilePattern(source: string): RE2JS {
  let regex: RE2JS;
  try {
    regex = RE2JS.compile(source);
  } catch (error) {
    throw new SpecError(
      [],
      `${quote(source)} is not an RE2 pattern (${messageOf(error).replace(/^error parsing regexp: /, "")}). RE2 has no backreferences or lookaround; write \\( for a bracket itself.`,
    );
  }
  if (regex.programSize() <= limits.patternLength) return regex;
  throw new SpecError([], `${quote(source)} is too large once its repeats are spelt out. Use + or * for long repeats.`);
}
