// The rows of a span of the index: keys first, and then the other columns of the rows that count.
import type { Row } from "./cells.js";
import { DataFile, type Hit, readRows } from "./data-file.js";
import { type Bounds, compareKeys, type KeyFilter } from "./key-filter.js";
import type { Field } from "./schema.js";
import type { TableState } from "./table-state.js";
import { inWaves } from "./waves.js";

export async function readRange(
  state: TableState,
  filter: KeyFilter,
  fields: Field[],
  limit: number,
): Promise<Row[]> {
  if (limit === 0) return [];
  const hits: Hit[] = [];
  const trim = (): void => {
    hits.sort((a, b) => compareKeys(a.key, b.key)).splice(limit);
  };

  // Takes files or row groups from the least key up, and skips those that begin past the limit.
  const search = <T extends { bounds: Bounds[] }>(
    parts: T[],
    visit: (part: T) => Promise<void>,
  ): Promise<void> => {
    const candidates = parts
      .flatMap((part) => {
        const least = filter.leastKey(part.bounds);
        return least ? [{ part, least }] : [];
      })
      .sort((a, b) => compareKeys(a.least, b.least));
    return inWaves(candidates, limit < Infinity ? "some" : "all", async ({ part, least }) => {
      const last = hits[limit - 1];
      if (!last || compareKeys(least, last.key) < 0) await visit(part);
    });
  };

  const files = state.head.files.map((entry) => new DataFile(state, entry));
  await search(files, async (file) =>
    search((await file.open()).groups, async (group) => {
      const found: Hit[] = [];
      await group.forEachKey((key, row) => {
        if (filter.picks(key)) found.push({ key, group, row });
      });
      for (const hit of found) hits.push(hit);
      if (hits.length >= limit) trim();
    }),
  );
  trim();
  return readRows(hits, fields, state.requireKey());
}
