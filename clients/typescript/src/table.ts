// The public handle.
import type { Row } from "./cells.js";
import { ConflictError, IntarsiaError } from "./errors.js";
import { FileCache } from "./file-cache.js";
import { loadHead } from "./head.js";
import type { Fetch } from "./http-store.js";
import { describe, type TableInfo } from "./info.js";
import { type Entity, KeyFilter } from "./key-filter.js";
import { readLatest } from "./latest.js";
import type { KeyValue } from "./literals.js";
import { readRange } from "./range.js";
import type { Store } from "./store.js";
import { TableState } from "./table-state.js";

export interface OpenOptions {
  /** Makes the requests instead of the global `fetch`: to add credentials or a timeout, say. */
  fetch?: Fetch | undefined;
}

export interface LatestOptions<Column = string> {
  /** One entity, or an array of several. Default: all. */
  entity?: Entity | readonly Entity[] | undefined;
  /** Beside the key. Default: all. */
  columns?: readonly Column[] | undefined;
}

export interface RangeOptions<Column = string> extends LatestOptions<Column> {
  /** The first index value. A time with no offset is in the table's time zone, else UTC. */
  from?: KeyValue | undefined;
  /** The index value to stop before. */
  to?: KeyValue | undefined;
  /** At most this many rows: the first, in key order. */
  limit?: number | undefined;
}

/** The key columns of a row type that does not name them. */
export type UnnamedKey<R> = string extends keyof R ? keyof R : never;

/**
 * A table at one version; it moves on `refresh()`. `R` is the type of its rows and `K` the names
 * of its key columns, which are taken on trust.
 */
export interface Table<R = Row, K extends keyof R = UnnamedKey<R>> {
  /** The schema, index, format and size. It makes no request. */
  info(): TableInfo;
  /** Each entity's newest row, in key order, with its columns in schema order. */
  latest<C extends keyof R = keyof R>(options?: LatestOptions<C>): Promise<Pick<R, K | C>[]>;
  /** The rows whose index is in [from, to), in key order: by entity, index and sequence. */
  range<C extends keyof R = keyof R>(options?: RangeOptions<C>): Promise<Pick<R, K | C>[]>;
  /** Moves to the newest version, and returns it. If that fails, the handle stays as it was. */
  refresh(): Promise<number>;
}

// A misspelt option would otherwise give more rows than were meant.
function checkOptions(options: RangeOptions, known: string[]): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new TypeError(`The options must be an object with any of: ${known.join(", ")}.`);
  }
  const stranger = Object.keys(options).find((name) => !known.includes(name));
  if (stranger) throw new TypeError(`'${stranger}' is no option. They are: ${known.join(", ")}.`);
  const { columns, limit } = options;
  if (columns !== undefined && !Array.isArray(columns)) {
    throw new TypeError("columns must be an array of names.");
  }
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 0)) {
    throw new RangeError(`limit must be a whole number from 0 up, not ${limit}.`);
  }
}

async function onTable<T>(store: Store, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof IntarsiaError) error.tableRoot = store.root;
    throw error;
  }
}

export async function openStore<R, K extends keyof R>(store: Store): Promise<Table<R, K>> {
  const files = new FileCache(store);
  const load = async (): Promise<TableState> => new TableState(await loadHead(store), files);
  let current = await onTable(store, load);

  const query = (options: RangeOptions, known: string[], read: typeof readRange): Promise<Row[]> =>
    onTable(store, async () => {
      checkOptions(options, known);
      const state = current;
      const key = state.requireKey();
      if (state.fields.length === 0) return [];
      const timeZone = state.properties["intarsia.timezone"];
      const filter = new KeyFilter(key, state.indexAt, options, timeZone);
      return read(state, filter, state.select(options.columns), options.limit ?? Infinity);
    });

  const refresh = async (): Promise<number> => {
    const before = current.head.metadata;
    const next = await load();
    const found = next.head.metadata;
    if (found["table-uuid"] !== before["table-uuid"] || found.version < before.version) {
      throw new ConflictError(
        `The table at ${store.root} was replaced by another since it was opened. Open it again.`,
      );
    }
    // Calls that overlap may finish in any order.
    if (found.version >= current.head.metadata.version) current = next;
    return current.head.metadata.version;
  };

  return {
    info: () => describe(current),
    latest: (options: LatestOptions = {}) => query(options, ["entity", "columns"], readLatest),
    range: (options: RangeOptions = {}) =>
      query(options, ["entity", "from", "to", "columns", "limit"], readRange),
    refresh: () => onTable(store, refresh),
  } as Table<R, K>;
}
