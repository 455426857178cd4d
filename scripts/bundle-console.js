// Bundles src/console, with the SDK and Preact, into one script and one style sheet in the given directory.
import { readFileSync } from "node:fs";
import { buildSync } from "esbuild";

const licence = readFileSync("node_modules/preact/LICENSE", "utf8");

buildSync({
  entryPoints: [
    { in: "src/console/main.tsx", out: "main" },
    { in: "src/console/styles/index.css", out: "main" },
  ],
  outdir: process.argv[2],
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  // A page has no `process`, so the SDK never loads its side for Node.
  external: ["./node-platform.js", "./node-tracing.js", "node:*"],
  footer: { js: `/* Includes Preact.\n\n${licence.replaceAll("\r", "")}*/` },
  logLevel: "warning",
});
