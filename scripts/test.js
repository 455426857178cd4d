// Runs every test/**/*.test.js, or those whose path contains one of the arguments.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const wanted = process.argv.slice(2);
const files = readdirSync(join(root, "test"), { recursive: true })
  .map((name) => join("test", name))
  .filter((path) => path.endsWith(".test.js") && (wanted.length === 0 || wanted.some((part) => path.includes(part))))
  .sort();
if (files.length === 0) {
  console.error(`No test file matches ${wanted.join(" or ")}.`);
  process.exit(2);
}
const flags = [
  "--test",
  "--test-reporter=spec",
  "--test-timeout=300000",
  // One more than the cores, since many tests only wait for other processes.
  `--test-concurrency=${availableParallelism() + 1}`,
];
process.exit(spawnSync(process.execPath, [...flags, ...files], { cwd: root, stdio: "inherit" }).status ?? 1);
