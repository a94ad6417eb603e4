// What the head says of a table.
import { readerFeatures } from "./format-gate.js";
import type { TableState } from "./table-state.js";

export interface ColumnInfo {
  name: string;
  /** Iceberg's name for it: `double`, `timestamptz`, `decimal(9, 2)`, `list<float>`. */
  type: string;
  required: boolean;
}

export interface IndexSpec {
  indexColumn: string;
  indexType: "int64" | "uint64" | "timestamp" | "date";
  indexGranularity: string | null;
  entityColumns: string[];
  timezone: string | null;
  /** Tells apart the rows of an entity that share an index value. */
  sequenceColumn: string | null;
}

export interface TableInfo {
  root: string;
  version: number;
  snapshotId: bigint | null;
  lastUpdated: Date;
  /** Iceberg's. */
  formatVersion: number;
  /** Intarsia's. */
  tableFormat: string | null;
  readerFeatures: string[];
  /** Empty until the first append has set the schema. */
  columns: ColumnInfo[];
  /** Null for a table that is no time series. */
  index: IndexSpec | null;
  /** Null while there are delete files, since only reading them would tell. */
  rows: number | null;
  files: number;
  sizeBytes: number;
  deleteFiles: number;
  pendingPatches: number;
  properties: Record<string, string>;
}

function indexSpec({ key, indexAt, properties }: TableState): IndexSpec | null {
  const names = key?.map(({ name }) => name) ?? [];
  const [indexColumn, sequenceColumn] = names.splice(indexAt);
  if (indexColumn === undefined) return null;
  const pending = JSON.parse(properties["intarsia.pending-schema"] ?? "{}");
  return {
    indexColumn,
    indexType: properties["intarsia.index-type"] as IndexSpec["indexType"],
    indexGranularity: properties["intarsia.index-granularity"] ?? null,
    entityColumns: pending["entity-columns"] ?? names,
    timezone: properties["intarsia.timezone"] ?? null,
    sequenceColumn: pending["sequence-column"] ?? sequenceColumn ?? null,
  };
}

export function describe(state: TableState): TableInfo {
  const { metadata, table, files } = state.head;
  const snapshotId = table["current-snapshot-id"];
  const deletes = files.flatMap((file) => file.deletes ?? []);
  return {
    root: state.files.store.root,
    version: metadata.version,
    snapshotId: snapshotId === undefined ? null : BigInt(snapshotId),
    lastUpdated: new Date(metadata["last-updated-ms"]),
    formatVersion: table["format-version"],
    tableFormat: state.properties["intarsia.format-version"] ?? null,
    readerFeatures: readerFeatures(state.properties),
    columns: state.fields.map(({ name, type, required }) => ({ name, type, required })),
    index: indexSpec(state),
    rows: deletes.length > 0 ? null : files.reduce((sum, file) => sum + file.rows, 0),
    files: files.length,
    sizeBytes: files.reduce((sum, file) => sum + file.size, 0),
    deleteFiles: new Set(deletes.map(({ path, vector }) => `${path} ${vector}`)).size,
    pendingPatches: files.reduce((sum, file) => sum + (file.patches?.length ?? 0), 0),
    properties: { ...(state.properties as Record<string, string>) },
  };
}
