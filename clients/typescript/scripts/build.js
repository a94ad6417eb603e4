// Writes dist/: a module each for Node and for bundlers, and one that needs no bundler.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const version = readFileSync("../../VERSION", "utf8").trim();

// npm names its file before it runs any script, so package.json keeps a copy of the version.
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
if (manifest.version !== version) {
  writeFileSync("package.json", `${JSON.stringify({ ...manifest, version }, null, 2)}\n`);
}

const shared = {
  bundle: true,
  format: "esm",
  target: "es2022",
  define: { INTARSIA_VERSION: JSON.stringify(version) },
};

rmSync("dist", { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: ["src/node.ts", "src/browser.ts"],
  packages: "external",
  platform: "neutral",
  outdir: "dist",
});
const { metafile } = await build({
  ...shared,
  entryPoints: { intarsia: "src/browser.ts" },
  splitting: true,
  minify: true,
  metafile: true,
  outdir: "dist/standalone",
});

const bundled = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/[^/]+/) ?? [],
);
const notices = [...new Set(bundled)].map(
  (folder) => `${folder.split("/")[1]}\n\n${readFileSync(`${folder}/LICENSE`, "utf8")}`,
);
writeFileSync("dist/standalone/THIRD-PARTY.txt", notices.join("\n\n"));
copyFileSync("../../LICENSE", "dist/LICENSE");
