import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const dataRoot = fileURLToPath(new URL("../../../shared/data", import.meta.url));

/** Test options that skip with a reason. Under TOCSIN_TEST_ALL, which CI sets, a skip is a failure. */
export function skipUnless(available, reason) {
  if (available) return {};
  if (process.env.TOCSIN_TEST_ALL) throw new Error(`This test may not be skipped, but ${reason}.`);
  return { skip: reason };
}

/** The path of a file of public test data, which lives beside the checkout. */
export const dataPath = (...parts) => join(dataRoot, ...parts);

export const needsData = (folder) => skipUnless(existsSync(dataPath(folder)), `../shared/data/${folder} is absent`);

/** The full path of an installed program, or undefined. */
export function programPath(name) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", "/sbin"];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

export function needsPrograms(...names) {
  const missing = names.filter((name) => !programPath(name));
  return skipUnless(missing.length === 0, `${missing.join(", ")} is not installed`);
}
