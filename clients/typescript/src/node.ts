// The entry point for Node, which also reads folders.
import { fileURLToPath } from "node:url";
import type { Row } from "./cells.js";
import { FolderStore } from "./folder-store.js";
import { HttpStore } from "./http-store.js";
import { type OpenOptions, openStore, type Table, type UnnamedKey } from "./table.js";

export * from "./api.js";

/** Opens the newest version of the table in a folder, or at a `file:`, `http:` or `https:` URL. */
export async function openTable<R = Row, K extends keyof R = UnnamedKey<R>>(
  location: string | URL,
  options: OpenOptions = {},
): Promise<Table<R, K>> {
  if (typeof location === "string" && !/^(file:|[a-z][a-z\d+.-]+:\/\/)/i.test(location)) {
    return openStore(new FolderStore(location));
  }
  const url = new URL(location);
  const isFolder = url.protocol === "file:";
  return openStore(
    isFolder ? new FolderStore(fileURLToPath(url)) : new HttpStore(url, options.fetch),
  );
}
