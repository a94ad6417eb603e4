// The version is written in VERSION alone. npm reads it only from package.json, which therefore
// holds it while the package is packed, and a placeholder otherwise. `npm pack` names its file
// before it runs any script; `npm run package` stamps first, so that the name is right too.
import { readFileSync, writeFileSync } from "node:fs";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
manifest.version = process.argv.includes("--clear")
  ? "0.0.0"
  : readFileSync("../../VERSION", "utf8").trim();
writeFileSync("package.json", `${JSON.stringify(manifest, null, 2)}\n`);
