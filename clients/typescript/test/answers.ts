// The engine's answers, and the check of the client's against them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Case, Outcome } from "./cases.js";

export const TABLES = resolve("build/tables");

// The client has one type for ints and floats, so the engine's ints are given by their bits too.
function withBits(json: unknown): unknown {
  const bits = (value: number) => Buffer.from(Float64Array.of(value).buffer).reverse();
  return JSON.parse(JSON.stringify(json), (_, value) =>
    typeof value === "number" ? { $float: bits(value).toString("hex") } : value,
  );
}

export const CASES: Record<string, Case[]> = JSON.parse(
  readFileSync(`${TABLES}/cases.json`, "utf8"),
);

export function checkOutcomes(location: string, cases: Case[], outcomes: Outcome[]): void {
  assert.equal(outcomes.length, cases.length);
  for (const [i, { call, options, facts, rows, error, words = "" }] of cases.entries()) {
    const outcome = outcomes[i] as Outcome;
    const asked = { call, options };
    if ("error" in outcome) {
      assert.equal(outcome.error, error, `${JSON.stringify(asked)}: ${outcome.message}`);
      assert.ok(outcome.message.includes(words), outcome.message);
      assert.equal(outcome.tableRoot, location);
    } else if (error) {
      assert.fail(`${JSON.stringify(asked)} should give ${error}`);
    } else if ("facts" in outcome) {
      assert.deepEqual(outcome.facts, { ...outcome.facts, ...(withBits(facts) as object) });
    } else {
      assert.deepEqual({ asked, rows: outcome.rows }, { asked, rows: withBits(rows) });
    }
  }
}
