// The entry point for browsers, workers and whatever else has only `fetch`.
import type { Row } from "./cells.js";
import { HttpStore } from "./http-store.js";
import { type OpenOptions, openStore, type Table, type UnnamedKey } from "./table.js";

export * from "./api.js";

/** Opens the newest version of the table at a URL, which may be relative to the page. */
export async function openTable<R = Row, K extends keyof R = UnnamedKey<R>>(
  location: string | URL,
  options: OpenOptions = {},
): Promise<Table<R, K>> {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  return openStore(new HttpStore(new URL(location, base), options.fetch));
}
