// Lays a data file's pending patches over one of its row groups, by position.
import { whileReading } from "./errors.js";
import type { PatchEntry } from "./head.js";
import type { Column, ParquetFile, RowGroup } from "./parquet-file.js";
import { type Field, parseField } from "./schema.js";
import type { TableState } from "./table-state.js";
import { allEnded } from "./waves.js";

const POSITION = parseField({ id: 2147483545, name: "pos", required: true, type: "long" });

/** The cells that one patch sets in one row group. */
export interface Layer {
  /** From a row of the data file's group to its row here. Undefined if it sets every row. */
  rows: Map<number, number> | undefined;
  columns: Map<Field, Column>;
}

// Each row group of a patch lies within one of the data file's, and there is at most one in each.
function groupWithin(patch: ParquetFile, target: RowGroup): RowGroup | undefined {
  const [start, end] = [target.firstRow, target.firstRow + target.rows];
  const found = patch.groups.filter((group) => {
    const { lower, upper } = patch.bounds(group, POSITION);
    if (lower === undefined || upper === undefined) throw new Error("its positions have no bounds");
    if (Number(upper) < start || Number(lower) >= end) return false;
    if (Number(lower) >= start && Number(upper) < end) return true;
    throw new Error("its positions do not fit its data file");
  });
  if (found.length > 1) throw new Error("its positions do not fit its data file");
  return found[0];
}

function rowsOf(positions: Column, group: RowGroup, target: RowGroup): Map<number, number> {
  const rows = new Map<number, number>();
  for (let i = 0, least = 0; i < group.rows; i++) {
    const row = Number(positions(i)) - target.firstRow;
    if (row < least || row >= target.rows) throw new Error("its positions are out of order");
    rows.set(row, i);
    least = row + 1;
  }
  return rows;
}

/** Newest first. Nothing is read of a column below a patch that sets all of its rows. */
export async function readLayers(
  state: TableState,
  patches: PatchEntry[],
  target: RowGroup,
  fields: Field[],
): Promise<Layer[]> {
  const assignedBy = (patch: PatchEntry): Field[] =>
    fields.filter((field) => patch.assigns?.includes(field.id));
  const relevant = patches.filter((patch) => assignedBy(patch).length > 0).reverse();
  const opened = await allEnded(
    relevant.map(async (patch) => ({ patch, file: await state.open(patch) })),
  );
  const covered = new Set<Field>();
  const reads: (() => Promise<Layer>)[] = [];
  for (const { patch, file } of opened) {
    const group = whileReading(file.name, () => groupWithin(file, target));
    const assigned = assignedBy(patch).filter((field) => !covered.has(field));
    if (!group || assigned.length === 0) continue;
    const covers = group.rows === target.rows;
    for (const field of covers ? assigned : []) covered.add(field);
    reads.push(async () => {
      const columns = await file.columns(group, covers ? assigned : [...assigned, POSITION]);
      const positions = columns[assigned.length];
      return {
        rows: positions && whileReading(file.name, () => rowsOf(positions, group, target)),
        columns: new Map(assigned.map((field, i) => [field, columns[i] as Column])),
      };
    });
  }
  return allEnded(reads.map((read) => read()));
}

export function isCovered(layers: Layer[], field: Field): boolean {
  return layers.some(({ rows, columns }) => !rows && columns.has(field));
}

export function overlay(layers: Layer[], field: Field, stored: Column): Column {
  return layers.reduceRight((below: Column, { rows, columns }): Column => {
    const patched = columns.get(field);
    if (!patched || !rows) return patched ?? below;
    return (row) => {
      const at = rows.get(row);
      return at === undefined ? below(row) : patched(at);
    };
  }, stored);
}
