// Each entity's newest row: from the last-value index if that is current, else from the data.
import { unseal } from "./bytes.js";
import { presentRow, type Row, type Scalar } from "./cells.js";
import { DataFile, type Hit, readRows } from "./data-file.js";
import { StorageError } from "./errors.js";
import { type Bounds, compareKeys, type Key, type KeyFilter } from "./key-filter.js";
import { type Column, ParquetFile } from "./parquet-file.js";
import { type Field, isFloating } from "./schema.js";
import type { TableState } from "./table-state.js";
import { inWaves } from "./waves.js";

const LAST_VALUES = "_intarsia/last-values.parquet";

function describesState(file: ParquetFile, { head, properties }: TableState): boolean {
  const keyIds = properties["intarsia.key-field-ids"];
  const table = `${head.metadata["table-uuid"]};${head.schema["schema-id"] ?? 0};${keyIds}`;
  const [snapshot, patches] = file.keyValue("intarsia.state")?.split(";") ?? [];
  // The head does not name its patch snapshot, so with patches only the same version will do.
  const hasSamePatches = patches
    ? file.keyValue("intarsia.version") === String(head.metadata.version)
    : head.files.every((entry) => !entry.patches?.length);
  return (
    file.keyValue("intarsia.table") === table &&
    snapshot === head.table["current-snapshot-id"] &&
    hasSamePatches
  );
}

async function openLastValues(state: TableState): Promise<ParquetFile | undefined> {
  const { store } = state.files;
  // The data files give the same answer, so no fault of the index need fail the query.
  const sealed = await store.readFresh(LAST_VALUES).catch((error: unknown) => {
    if (error instanceof StorageError) return undefined;
    throw error;
  });
  const bytes = sealed && (await unseal(sealed));
  if (!bytes) return undefined;
  const whole = async () => ({ start: 0, bytes });
  const file = await ParquetFile.open(`${store.root}/${LAST_VALUES}`, bytes.length, whole);
  return describesState(file, state) ? file : undefined;
}

async function readLastValues(
  file: ParquetFile,
  key: Field[],
  filter: KeyFilter,
  fields: Field[],
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const group of file.groups) {
    const stored = fields.filter((field) => field.kind !== "unknown");
    const decoded = await file.columns(group, stored);
    const columns = new Map(stored.map((field, i) => [field, decoded[i] as Column]));
    for (let row = 0; row < group.rows; row++) {
      const cellsOf = (wanted: Field[]) => wanted.map((f) => columns.get(f)?.(row) ?? null);
      if (filter.picksEntity(cellsOf(key) as Key)) rows.push(presentRow(cellsOf(fields), fields));
    }
  }
  return rows;
}

/** Equal exactly for equal entities. */
function nameOf(entity: (Scalar | undefined)[]): string {
  return JSON.stringify(entity.map(String));
}

function newestFirst<T extends { bounds: Bounds[] }>(parts: T[], indexAt: number): T[] {
  const newest = (part: T): Scalar => part.bounds[indexAt]?.upper ?? Infinity;
  return parts.toSorted((a, b) => Number(newest(b) > newest(a)) - Number(newest(b) < newest(a)));
}

async function searchFiles(state: TableState, filter: KeyFilter): Promise<Hit[]> {
  const key = state.requireKey();
  const { indexAt } = state;
  const best = new Map<string, Hit>();
  const rankOf = (hit: Hit): Key => [...hit.key.slice(indexAt), ...hit.group.origin, hit.row];
  const isBeaten = (entity: (Scalar | undefined)[], file: DataFile, bounds = file.bounds) => {
    const found = entity.includes(undefined) ? undefined : best.get(nameOf(entity));
    if (found === undefined) return false;
    const highest = bounds.slice(indexAt).map(({ upper }) => upper ?? Infinity);
    return compareKeys([...highest, file.entry.sequence ?? 0], rankOf(found)) < 0;
  };
  // The entities within the bounds are known if the filter names them, or the bounds leave one.
  const mayImprove = (file: DataFile, bounds = file.bounds): boolean => {
    const only = bounds.map(({ lower, upper }, i) =>
      lower === upper && !isFloating(key[i] as Field) ? lower : undefined,
    );
    const entities = filter.patternsWithin(bounds).map((each) => each.map((v, i) => v ?? only[i]));
    return entities.some((entity) => !isBeaten(entity, file, bounds));
  };

  const files = state.head.files.map((entry) => new DataFile(state, entry));
  const candidates = newestFirst(
    files.filter((file) => mayImprove(file)),
    indexAt,
  );
  await inWaves(candidates, "some", async (file) => {
    if (!mayImprove(file)) return;
    const { groups, entities } = await file.open();
    const listed = await entities();
    if (listed?.every((entity) => !filter.picksEntity(entity) || isBeaten(entity, file))) return;
    await inWaves(
      newestFirst(
        groups.filter((g) => mayImprove(file, g.bounds)),
        indexAt,
      ),
      "some",
      async (group) => {
        if (!mayImprove(file, group.bounds)) return;
        let run: Hit | undefined;
        const offer = (): void => {
          if (!run) return;
          const name = nameOf(run.key.slice(0, indexAt));
          const other = best.get(name);
          if (!other || compareKeys(rankOf(run), rankOf(other)) > 0) best.set(name, run);
        };
        // Naming an entity is slow, so only the newest row of each run of its rows is offered.
        await group.forEachKey((found, row) => {
          if (!filter.picksEntity(found)) return;
          const isSameEntity = run && compareKeys(found.slice(0, indexAt), run.key) === 0;
          if (!isSameEntity) offer();
          if (!run || !isSameEntity || compareKeys(found, run.key) >= 0) {
            run = { key: found, group, row };
          }
        });
        offer();
      },
    );
  });
  return [...best.values()].sort((a, b) => compareKeys(a.key, b.key));
}

export async function readLatest(
  state: TableState,
  filter: KeyFilter,
  fields: Field[],
): Promise<Row[]> {
  const key = state.requireKey();
  const index = await openLastValues(state);
  if (index) return readLastValues(index, key, filter, fields);
  return readRows(await searchFiles(state, filter), fields, key);
}
