// A table on a static HTTP server, which cannot list a folder.
import { messageOf, StorageError, UnsupportedError } from "./errors.js";
import { isOutside, missingFile, type Piece, type Store, wrongSize } from "./store.js";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

const HINT = "metadata/version-hint.text";

interface Reply {
  status: number;
  headers: Headers;
  bytes: Uint8Array;
}

export class HttpStore implements Store {
  readonly root: string;
  readonly canList = false;
  readonly #query: string;
  readonly #fetch: Fetch;

  constructor(url: URL, send: Fetch = (to, init) => fetch(to, init)) {
    if (url.protocol !== "http:" && url.protocol !== "https:") {
      throw new UnsupportedError(
        `This client cannot read ${url.protocol} locations here. Give the table's https: URL.`,
      );
    }
    if (url.username || url.password) {
      throw new TypeError("A URL cannot hold a password. Send it with the option `fetch`.");
    }
    this.root = url.origin + url.pathname.replace(/\/+$/, "");
    this.#query = url.search.slice(1);
    this.#fetch = send;
  }

  async readFresh(path: string): Promise<Uint8Array | undefined> {
    const reply = await this.#askAfresh("GET", path);
    if (reply.status === 200) return reply.bytes;
    if (reply.status === 404) return undefined;
    // Where the hint may be read, 403 is how a bucket says that it lacks the file.
    if (reply.status === 403 && path !== HINT && (await this.hasMetadata())) return undefined;
    throw this.#refusal(path, reply);
  }

  async readRange(path: string, size: number, start: number, end: number): Promise<Piece> {
    if (isOutside(path)) {
      throw new UnsupportedError(
        `The file ${path} lies outside the table's folder, so it has no URL. ` +
          "Open the table by its path, or append those rows to it instead.",
      );
    }
    const file = `${this.root}/${path}`;
    const span = `${start}-${end - 1}`;
    const reply = await this.#ask(path, [], { headers: { Range: `bytes=${span}` } });
    if (reply.status === 404) throw missingFile(file);
    if (reply.status === 200) {
      // The server ignores ranges.
      if (reply.bytes.length !== size) throw wrongSize(file, reply.bytes.length, size);
      return { start: 0, bytes: reply.bytes };
    }
    // A server of another origin need not show this header.
    const [, sent = span, total = size] =
      /^bytes (\S+)\/(\d+)?/.exec(reply.headers.get("Content-Range") ?? "") ?? [];
    if (Number(total) !== size) throw wrongSize(file, Number(total), size);
    if (reply.status !== 206) throw this.#refusal(path, reply);
    if (sent !== span || reply.bytes.length !== end - start) {
      throw new StorageError(`The server sent other bytes of ${file} than ${span}, as was asked.`);
    }
    return { start, bytes: reply.bytes };
  }

  async isUnchanged(path: string, size: number, modifiedMs: number): Promise<boolean> {
    const { status, headers } = await this.#askAfresh("HEAD", path);
    const seconds = Date.parse(headers.get("Last-Modified") ?? "") / 1000;
    const hasSize = headers.get("Content-Length") === String(size);
    return status === 200 && hasSize && seconds === Math.floor(modifiedMs / 1000);
  }

  async isNewest(_name: string, version: number): Promise<boolean> {
    // The hint is raised after the commit, so it can be behind. Spark may gzip its metadata.
    const names = ["metadata.json", "gz.metadata.json"].map((s) => `metadata/v${version + 1}.${s}`);
    const [hint, ...probes] = await Promise.all([
      this.#askAfresh("GET", HINT),
      ...names.map((name) => this.#askAfresh("HEAD", name)),
    ]);
    if (![200, 403, 404].includes(hint.status)) throw this.#refusal(HINT, hint);
    const hinted = hint.status === 200 ? Number(new TextDecoder().decode(hint.bytes)) : 0;
    if (hinted > version || probes.some((probe) => probe.status === 200)) return false;
    // A bucket that may not be listed answers 403 for what it lacks. The hint must then agree.
    for (const [i, probe] of probes.entries()) {
      if (probe.status === 404 || (probe.status === 403 && hinted === version)) continue;
      throw this.#refusal(names[i] ?? "", probe);
    }
    return true;
  }

  async hasMetadata(): Promise<boolean> {
    return (await this.readFresh(HINT)) !== undefined;
  }

  // `cache` gets past the browser's own, and the unique query past those that ignore such wishes.
  #askAfresh(method: string, path: string): Promise<Reply> {
    const unique = Date.now().toString(36) + Math.random().toString(36).slice(2);
    return this.#ask(path, [`fresh=${unique}`], { method, cache: "no-store" });
  }

  async #ask(path: string, parameters: string[], init: RequestInit): Promise<Reply> {
    const query = [this.#query, ...parameters].filter(Boolean).join("&");
    const url = `${this.root}/${path.split("/").map(encodeURIComponent).join("/")}`;
    try {
      const response = await this.#fetch(query ? `${url}?${query}` : url, init);
      const { headers } = response;
      // The host of a single-page app sends its page in place of a file that it lacks.
      const isPage = response.ok && headers.get("Content-Type")?.startsWith("text/html");
      const bytes = new Uint8Array(await response.arrayBuffer());
      return { status: isPage || response.status === 410 ? 404 : response.status, headers, bytes };
    } catch (cause) {
      throw new StorageError(
        `Cannot fetch ${url}: ${messageOf(cause)}. Check that the server is up and, ` +
          "for a page of another origin, that it allows CORS.",
        { cause },
      );
    }
  }

  #refusal(path: string, { status }: Reply): StorageError {
    const advice =
      status === 401 || status === 403
        ? "Check that the file exists and may be read; the option `fetch` can send credentials."
        : "Try again, or check the server.";
    return new StorageError(`The server answered ${status} for ${this.root}/${path}. ${advice}`);
  }
}
