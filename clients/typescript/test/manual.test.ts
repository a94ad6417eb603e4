// The examples pass the type checker and run, on the weather table.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { TABLES } from "./answers.js";
import { blocksOf, MANUAL } from "./manual.js";

const FOLDER = "build/manual";
const STRICT = ["--ignoreConfig", "--strict", "--module", "nodenext", "--target", "es2022"];

for (const page of [MANUAL, "README.md"]) {
  test(`the examples of ${page} print what it says`, () => {
    rmSync(FOLDER, { recursive: true, force: true });
    cpSync(`${TABLES}/weather`, `${FOLDER}/lake/air/weather`, { recursive: true });
    writeFileSync(`${FOLDER}/examples.ts`, blocksOf(page, "ts"));
    execFileSync("node_modules/.bin/tsc", [...STRICT, `${FOLDER}/examples.ts`], {
      stdio: "inherit",
    });
    const printed = execFileSync("node", ["examples.js"], { cwd: FOLDER, encoding: "utf8" });
    const promised = blocksOf(page, "text").split("\n").filter(Boolean);
    assert.ok(promised.length > 0);
    assert.deepEqual(printed.trimEnd().split("\n"), promised);
  });
}
