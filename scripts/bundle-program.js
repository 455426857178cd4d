// Joins the compiled modules that the command uses into a few files, in DIRECTORY/program. Node takes longer to find
// and link hundreds of modules than a broker takes to start. Packages stay as they are installed.
import { readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { build } from "esbuild";

const directory = resolve(process.argv[2]);

/** A module finds its workers and files from where it was compiled to. */
const keepPlaces = {
  name: "keep-places",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      const place = JSON.stringify(`../${relative(directory, path).replaceAll("\\", "/")}`);
      const contents = readFileSync(path, "utf8").replaceAll("import.meta.url", `new URL(${place}, import.meta.url)`);
      return { contents };
    }),
};

await build({
  entryPoints: [join(directory, "cli", "main.js")],
  outdir: join(directory, "program"),
  bundle: true,
  splitting: true,
  packages: "external",
  platform: "node",
  format: "esm",
  plugins: [keepPlaces],
  logLevel: "warning",
});
