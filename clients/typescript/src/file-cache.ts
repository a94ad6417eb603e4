// Opens a handle's Parquet files, and keeps their footers between queries.
import { whileReading } from "./errors.js";
import type { StoredFile } from "./head.js";
import { ParquetFile } from "./parquet-file.js";
import type { NameMapping } from "./schema.js";
import { describePath, type Piece, type Store } from "./store.js";

const MAX_HELD_BYTES = 64 << 20;
const MAX_READS_AT_ONCE = 16;

export class FileCache {
  /** The least recently used comes first. */
  readonly #files = new Map<string, { file: Promise<ParquetFile>; bytes: number }>();
  #heldBytes = 0;
  #reads = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(readonly store: Store) {}

  open(stored: StoredFile, mapping?: NameMapping[]): Promise<ParquetFile> {
    const entry = this.#files.get(stored.path) ?? { file: this.#load(stored, mapping), bytes: 0 };
    this.#files.delete(stored.path);
    this.#files.set(stored.path, entry);
    return entry.file;
  }

  async #load({ path, size, rows }: StoredFile, mapping?: NameMapping[]): Promise<ParquetFile> {
    const name = describePath(this.store, path);
    try {
      const read = (start: number, end: number) => this.#read(path, size, start, end);
      const file = await ParquetFile.open(name, size, read, mapping);
      whileReading(name, () => {
        if (file.rows !== rows) throw new Error(`it has ${file.rows} rows instead of ${rows}`);
      });
      this.#account(path, file.tail.bytes.length);
      return file;
    } catch (error) {
      this.#files.delete(path);
      throw error;
    }
  }

  #account(path: string, bytes: number): void {
    const entry = this.#files.get(path);
    if (entry) entry.bytes = bytes;
    this.#heldBytes += bytes;
    for (const [oldest, held] of this.#files) {
      if (this.#heldBytes <= MAX_HELD_BYTES) return;
      // One with no bytes is still being opened.
      if (oldest === path || held.bytes === 0) continue;
      this.#files.delete(oldest);
      this.#heldBytes -= held.bytes;
    }
  }

  async #read(path: string, size: number, start: number, end: number): Promise<Piece> {
    if (this.#reads < MAX_READS_AT_ONCE) this.#reads++;
    else await new Promise<void>((wake) => this.#waiting.push(wake));
    try {
      return await this.store.readRange(path, size, start, end);
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#reads--;
    }
  }
}
