// What both entry points export, beside `openTable`.
export type { Row, Value } from "./cells.js";
export {
  ConflictError,
  CorruptTableError,
  HeadError,
  IntarsiaError,
  SchemaMismatchError,
  StorageError,
  TableNotFoundError,
  UnsupportedError,
} from "./errors.js";
export type { ColumnInfo, IndexSpec, TableInfo } from "./info.js";
export type { Entity } from "./key-filter.js";
export type { KeyValue } from "./literals.js";
export type { LatestOptions, OpenOptions, RangeOptions, Table } from "./table.js";
export { Timestamp } from "./time.js";

declare const INTARSIA_VERSION: string;

/** The version of this client, which is that of the engine that it was released with. */
export const VERSION: string = INTARSIA_VERSION;
