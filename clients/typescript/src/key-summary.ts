// The entities of a data file, from the summary before its footer. See docs/format.md.
import { loadXxh3, textOf, viewOf } from "./bytes.js";
import { decodeScalar } from "./cells.js";
import type { Key } from "./key-filter.js";
import type { ParquetFile } from "./parquet-file.js";
import type { TableState } from "./table-state.js";

const CHECKSUM_BYTES = 8;

/** Undefined if the file has no summary that can be trusted. */
export async function entitiesOf(state: TableState, file: ParquetFile): Promise<Key[] | undefined> {
  const [start = 0, length = 0] =
    file.keyValue("intarsia.key-summary")?.split(",").map(Number) ?? [];
  if (!(length > CHECKSUM_BYTES)) return undefined;
  const [bytes] = (await file.read([[start, start + length]])) as [Uint8Array];
  const end = length - CHECKSUM_BYTES;
  const xxh3 = await loadXxh3();
  if (xxh3(bytes.subarray(0, end)) !== viewOf(bytes).getBigUint64(end, true)) return undefined;

  let at = 0;
  const varint = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  const sized = (): Uint8Array => {
    const size = varint();
    at += size;
    return bytes.subarray(at - size, at);
  };
  const settings = ["key-field-ids", "index-granularity", "timezone"];
  const signature = ["1", ...settings.map((name) => state.properties[`intarsia.${name}`] ?? "")];
  // A fifth item tells how buckets are numbered, which does not matter to the entities.
  const items = textOf(sized()).split(";", signature.length);
  if (items.join(";") !== signature.join(";") || varint() !== file.rows) return undefined;

  const columns = state.requireKey().slice(0, state.indexAt);
  const entities: Key[] = [];
  while (at < end) {
    entities.push(columns.map((column) => decodeScalar(sized(), column)));
    for (let numbers = 2 * varint(); numbers > 0 && at < end; numbers--) varint();
  }
  return entities;
}
