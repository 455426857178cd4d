import { messageOf } from "../protocol/problem.js";

const reasons: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file. Check the path.",
  ENOTDIR: "a part of the path is not a directory. Check the path.",
  EISDIR: "it is a directory. Name a file.",
  EACCES: "this user may not read it. Check its owner and mode.",
};

export function whyUnreadable(error: unknown): string {
  return reasons[(error as NodeJS.ErrnoException).code ?? ""] ?? `${messageOf(error)}.`;
}
