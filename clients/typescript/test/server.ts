// A static server on loopback, with the habits of real ones as switches.
import { readFileSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

export interface Habits {
  ignoresRanges?: boolean;
  /** What a missing file gets: a status, or the page of a single-page app. */
  missing?: number | "page";
  /** Tells browsers to keep every answer, also a 404. */
  longCaching?: boolean;
  /** Keeps every answer itself by its URL, whatever the request asks, as a CDN may. */
  proxyCache?: boolean;
  /** Lets other origins read, but shows them no further header and answers no preflight. */
  cors?: boolean;
  /** May answer instead. */
  intercept?: (request: IncomingMessage) => Reply | undefined;
}

interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: Uint8Array;
}

export interface Server {
  url: string;
  /** Can be changed, to stand for a commit. */
  folder: string;
  requests: { method: string; path: string; bytes: number }[];
  close(): void;
}

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
};

function answer(file: string, range: string | undefined, habits: Habits): Reply {
  const status = statSync(file, { throwIfNoEntry: false });
  if (!status?.isFile()) {
    if (habits.missing !== "page") return { status: habits.missing ?? 404 };
    return { status: 200, headers: { "Content-Type": "text/html" }, body: Buffer.from("<p>App") };
  }
  const body = readFileSync(file);
  const headers = {
    "Content-Type": TYPES[extname(file)] ?? "application/octet-stream",
    "Last-Modified": status.mtime.toUTCString(),
  };
  const match = habits.ignoresRanges ? null : /^bytes=(\d+)-(\d+)$/.exec(range ?? "");
  if (!match) return { status: 200, headers, body };
  const [first, last] = [Number(match[1]), Math.min(Number(match[2]), body.length - 1)];
  if (first > last) return { status: 416, headers: { "Content-Range": `bytes */${body.length}` } };
  return {
    status: 206,
    headers: { ...headers, "Content-Range": `bytes ${first}-${last}/${body.length}` },
    body: body.subarray(first, last + 1),
  };
}

export async function serve(folder: string, habits: Habits = {}): Promise<Server> {
  const kept = new Map<string, Reply>();
  const http = createServer((request: IncomingMessage, response: ServerResponse) => {
    const { method = "", url = "", headers } = request;
    const path = decodeURIComponent(new URL(url, server.url).pathname);
    const file = join(server.folder, path.endsWith("/") ? `${path}index.html` : path);
    const key = `${method} ${url} ${headers.range}`;
    const reply =
      habits.intercept?.(request) ?? kept.get(key) ?? answer(file, headers.range, habits);
    if (habits.proxyCache) kept.set(key, reply);
    const length = reply.body?.length ?? 0;
    server.requests.push({ method, path, bytes: method === "HEAD" ? 0 : length });
    response.writeHead(method === "OPTIONS" ? 405 : reply.status, {
      "Content-Length": length,
      ...reply.headers,
      ...(habits.longCaching && { "Cache-Control": "public, max-age=31536000, immutable" }),
      ...(habits.cors && { "Access-Control-Allow-Origin": "*" }),
    });
    response.end(reply.body);
  });
  await new Promise<void>((ready) => http.listen(0, "127.0.0.1", ready));
  const server: Server = {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}`,
    folder,
    requests: [],
    close: () => http.close().closeAllConnections(),
  };
  return server;
}
