// A table on the local disk, for Node.
import { open, readdir, readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { IntarsiaError, messageOf, StorageError, UnsupportedError } from "./errors.js";
import { missingFile, type Piece, type Store, wrongSize } from "./store.js";

const OUR_NAME = /^v(\d+)(\.gz)?\.metadata\.json(\.gz)?$/;
// The lookahead leaves out a bare UUID that happens to begin with eight digits.
const CATALOG_NAME = /^(?!\d{8}-[^.]{27}\.)(\d+)-.*\.metadata\.json(\.gz)?$/;

export class FolderStore implements Store {
  readonly root: string;
  readonly canList = true;

  constructor(folder: string) {
    this.root = resolve(folder);
  }

  readFresh(path: string): Promise<Uint8Array | undefined> {
    return this.#ifPresent(path, (file) => readFile(file));
  }

  async readRange(path: string, size: number, start: number, end: number): Promise<Piece> {
    if (path.includes("://")) {
      throw new UnsupportedError(`The file ${path} is not on this disk. Use the Python package.`);
    }
    const bytes = await this.#ifPresent(path, async (file) => {
      const handle = await open(file);
      try {
        const found = (await handle.stat()).size;
        if (found !== size) throw wrongSize(file, found, size);
        const buffer = new Uint8Array(end - start);
        for (let done = 0; done < buffer.length; ) {
          const { bytesRead } = await handle.read(buffer, done, buffer.length - done, start + done);
          if (bytesRead === 0) throw wrongSize(file, start + done, size);
          done += bytesRead;
        }
        return buffer;
      } finally {
        await handle.close();
      }
    });
    if (!bytes) throw missingFile(resolve(this.root, path));
    return { start, bytes };
  }

  async isUnchanged(path: string, size: number, modifiedMs: number): Promise<boolean> {
    const status = await this.#ifPresent(path, (file) => stat(file));
    return status?.size === size && Math.floor(status.mtimeMs) === modifiedMs;
  }

  async isNewest(name: string, version: number): Promise<boolean> {
    const files = await this.#metadataFiles();
    if (files.some((file) => file.version >= version && file.name !== name)) return false;
    // A catalog does not see vN files, so a commit of its own at or above the first is a fork.
    const first = files.reduce((low, f) => (f.isOurs ? Math.min(low, f.version) : low), Infinity);
    return files.every((file) => file.isOurs || file.version < first);
  }

  async hasMetadata(): Promise<boolean> {
    return (await this.#metadataFiles()).length > 0;
  }

  async #metadataFiles(): Promise<{ name: string; version: number; isOurs: boolean }[]> {
    const names = (await this.#ifPresent("metadata", (folder) => readdir(folder))) ?? [];
    return names.flatMap((name) => {
      const ours = OUR_NAME.exec(name);
      const match = ours ?? CATALOG_NAME.exec(name);
      return match ? [{ name, version: Number(match[1]) + (ours ? 0 : 1), isOurs: !!ours }] : [];
    });
  }

  async #ifPresent<T>(path: string, use: (file: string) => Promise<T>): Promise<T | undefined> {
    const file = resolve(this.root, path);
    try {
      return await use(file);
    } catch (cause) {
      if (cause instanceof IntarsiaError) throw cause;
      const { code } = cause as NodeJS.ErrnoException;
      if (code === "ENOENT" || code === "ENOTDIR") return undefined;
      throw new StorageError(`Cannot read ${file}: ${messageOf(cause)}`, { cause });
    }
  }
}
