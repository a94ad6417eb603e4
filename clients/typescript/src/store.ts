// Where a table's bytes come from. Paths are relative to the table's folder, except that a data
// file may lie elsewhere.
import { CorruptTableError } from "./errors.js";

export interface Store {
  /** The table's folder or URL, with no password or query. */
  readonly root: string;
  /** The whole of a file that can change, never from a cache. Undefined if it is missing. */
  readFresh(path: string): Promise<Uint8Array | undefined>;
  /** At least the bytes [start, end) of a file that never changes, and has `size` bytes. */
  readRange(path: string, size: number, start: number, end: number): Promise<Piece>;
  /** Whether the file is known to have this size and time. */
  isUnchanged(path: string, size: number, modifiedMs: number): Promise<boolean>;
  /** Whether the table has no metadata file that is newer than this one, or rivals it. */
  isNewest(name: string, version: number): Promise<boolean>;
  /** Whether the place holds a table at all. */
  hasMetadata(): Promise<boolean>;
  /** False if a commit through a catalog would go unnoticed. */
  readonly canList: boolean;
}

export interface Piece {
  start: number;
  bytes: Uint8Array;
}

export function missingFile(file: string): CorruptTableError {
  return new CorruptTableError(
    `The file ${file} is missing. If its snapshot has expired since the table was opened, ` +
      "call refresh(); else restore the file.",
  );
}

export function wrongSize(file: string, found: number, expected: number): CorruptTableError {
  return new CorruptTableError(
    `The file ${file} has ${found} bytes, but the table says ${expected}. Restore the file.`,
  );
}

export function isOutside(path: string): boolean {
  return path.startsWith("/") || path.includes("://") || path.split("/").includes("..");
}

export function describePath(store: Store, path: string): string {
  return isOutside(path) ? path : `${store.root}/${path}`;
}
