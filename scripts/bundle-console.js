// Bundles src/console, with the SDK and Preact, into one script and one style sheet in the given directory.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const licence = readFileSync("node_modules/preact/LICENSE", "utf8");

/** What the SDK loads on demand is for Node alone, but for its web platform. */
const withoutNode = {
  name: "without-node",
  setup: ({ onResolve }) =>
    onResolve({ filter: /./ }, ({ kind, path }) =>
      kind === "dynamic-import" && path !== "./web-platform.js" ? { path, external: true } : undefined,
    ),
};

await build({
  entryPoints: [
    { in: "src/console/main.tsx", out: "main" },
    { in: "src/console/styles/index.css", out: "main" },
  ],
  outdir: process.argv[2],
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  plugins: [withoutNode],
  footer: { js: `/* Includes Preact.\n\n${licence.replaceAll("\r", "")}*/` },
  logLevel: "warning",
});
