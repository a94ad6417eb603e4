// Makes the calls that tables.py recorded. It runs in Node and in the browser.
import type * as Client from "intarsia";

export interface Case {
  call: "open" | "info" | "latest" | "range";
  options?: object;
  facts?: Record<string, unknown>;
  rows?: unknown;
  error?: string;
  words?: string;
}

export type Outcome =
  | { facts: Record<string, unknown> }
  | { rows: unknown }
  | { error: string; message: string; tableRoot: string | undefined };

export async function runCases(
  { openTable, Timestamp, IntarsiaError }: typeof Client,
  location: string,
  cases: Case[],
): Promise<Outcome[]> {
  const toHex = (bytes: Uint8Array) =>
    Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const fromHex = (hex: string) => Uint8Array.from(hex.match(/../g) ?? [], (p) => Number(`0x${p}`));
  const mapValues = (object: object, change: (value: unknown) => unknown) =>
    Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

  function decode(json: unknown): unknown {
    if (Array.isArray(json)) return json.map(decode);
    if (typeof json !== "object" || json === null) return json;
    const [tag, text] = Object.entries(json)[0] ?? [];
    if (tag === "$long") return BigInt(text);
    if (tag === "$bytes") return fromHex(text);
    if (tag === "$instant" || tag === "$clock")
      return new Timestamp(BigInt(text), tag !== "$clock");
    if (tag !== "$float") return mapValues(json, decode);
    return text === "NaN" ? Number.NaN : new DataView(fromHex(text).buffer).getFloat64(0);
  }

  // Every number is given by its bits, so that -0 and the last digit count.
  function encode(value: unknown): unknown {
    if (typeof value === "bigint") return { $long: String(value) };
    if (typeof value === "number") {
      const bits = new Uint8Array(8);
      new DataView(bits.buffer).setFloat64(0, value);
      return { $float: Number.isNaN(value) ? "NaN" : toHex(bits) };
    }
    if (value instanceof Uint8Array) return { $bytes: toHex(value) };
    if (value instanceof Timestamp) {
      return { [value.zoned ? "$instant" : "$clock"]: String(value.epochNanoseconds) };
    }
    if (value instanceof Map) return { $map: encode([...value]) };
    if (Array.isArray(value)) return value.map(encode);
    return typeof value === "object" && value !== null ? mapValues(value, encode) : value;
  }

  const opened = openTable(location);
  const outcomes: Outcome[] = [];
  for (const { call, options } of cases) {
    try {
      const table = await opened;
      if (call === "latest" || call === "range") {
        const rows = await table[call](decode(options) as object);
        outcomes.push({ rows: encode(rows.map(Object.entries)) });
      } else {
        outcomes.push({ facts: mapValues(table.info(), encode) });
      }
    } catch (error) {
      if (!(error instanceof IntarsiaError)) throw error;
      outcomes.push({ error: error.name, message: error.message, tableRoot: error.tableRoot });
    }
  }
  return outcomes;
}
