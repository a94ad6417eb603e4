// A Parquet file, read by field id and by range.
import {
  type ColumnMetaData,
  type FileMetaData,
  type ParquetParsers,
  parquetMetadata,
  parquetSchema,
} from "hyparquet";
import { type Checksum, loadCrc32, toHex, viewOf } from "./bytes.js";
import type { Cell } from "./cells.js";
import { loadDecoder } from "./column-decoder.js";
import { UnsupportedError, whileReading } from "./errors.js";
import type { Bounds } from "./key-filter.js";
import type { Field, NameMapping } from "./schema.js";
import type { Piece } from "./store.js";
import { applyMapping, converter, type Node, scalarConverter } from "./stored-types.js";

/** The cell of each row of a row group. */
export type Column = (row: number) => Cell;

export interface RowGroup {
  firstRow: number;
  rows: number;
  chunks: ColumnMetaData[];
}

type Span = [start: number, end: number];
type ReadRange = (...span: Span) => Promise<Piece>;

const TAIL_BYTES = 32 << 10;
// Fetching this much that is not needed is cheaper than another request.
const GAP_BYTES = 8 << 10;
// Before a footer that Intarsia wrote: this tag, and then the footer's CRC-32.
const FOOTER_TAG = "9d49e754b30ac682";
const FOOTER_SEAL_BYTES = 12;

const raw = <T>(value: T): T => value;
const RAW_STATISTICS: Partial<ParquetParsers> = {
  timestampFromMilliseconds: raw,
  timestampFromMicroseconds: raw,
  timestampFromNanoseconds: raw,
  dateFromDays: raw,
  stringFromBytes: raw,
  uuidFromBytes: raw,
};

function leafCount(node: Node): number {
  return node.element.type ? 1 : node.children.reduce((sum, child) => sum + leafCount(child), 0);
}

function spanOf(chunk: ColumnMetaData): Span {
  const data = Number(chunk.data_page_offset);
  const dictionary = Number(chunk.dictionary_page_offset ?? 0);
  const start = dictionary > 0 && (dictionary < data || data === 0) ? dictionary : data;
  return [start, start + Number(chunk.total_compressed_size)];
}

function cut(piece: Piece, [start, end]: Span): Uint8Array | undefined {
  const holds = start >= piece.start && end <= piece.start + piece.bytes.length;
  return holds ? piece.bytes.subarray(start - piece.start, end - piece.start) : undefined;
}

function mergeNeighbours(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    const last = merged.at(-1);
    if (last && start - last[1] <= GAP_BYTES) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

function footerLength(name: string, size: number, tail: Uint8Array): number {
  const magic = String.fromCharCode(...tail.subarray(-4));
  if (magic === "PARE") {
    throw new UnsupportedError(`${name} is encrypted, and encryption is not supported.`);
  }
  if (magic !== "PAR1") throw new Error("it is cut off, or is not a Parquet file");
  const length = viewOf(tail).getUint32(tail.length - 8, true) + 8;
  if (length > size) throw new Error("its footer points outside it");
  return length;
}

function checkFooter(tail: Uint8Array, length: number, crc32: Checksum): void {
  const seal = tail.subarray(-length - FOOTER_SEAL_BYTES, -length);
  if (seal.length < FOOTER_SEAL_BYTES || toHex(seal.subarray(0, 8)) !== FOOTER_TAG) return;
  if (crc32(tail.subarray(-length, -8)) !== BigInt(viewOf(seal).getUint32(8, true))) {
    throw new Error("its footer fails its checksum");
  }
}

export class ParquetFile {
  readonly groups: RowGroup[] = [];
  readonly rows: number = 0;
  readonly #footer: FileMetaData;
  readonly #columns = new Map<number, { node: Node; leaves: Span }>();

  /** @param name For messages. */
  static async open(
    name: string,
    size: number,
    readRange: ReadRange,
    mapping?: NameMapping[],
  ): Promise<ParquetFile> {
    let tail = await readRange(Math.max(0, size - TAIL_BYTES), size);
    const length = whileReading(name, () => footerLength(name, size, tail.bytes));
    const start = Math.max(0, size - length - FOOTER_SEAL_BYTES);
    if (start < tail.start) tail = await readRange(start, size);
    const crc32 = await loadCrc32();
    return whileReading(name, () => {
      checkFooter(tail.bytes, length, crc32);
      return new ParquetFile(name, size, readRange, tail, mapping);
    });
  }

  private constructor(
    readonly name: string,
    private readonly size: number,
    private readonly readRange: ReadRange,
    /** The end of the file; all of it, if it is small or the server ignores ranges. */
    readonly tail: Piece,
    mapping: NameMapping[] | undefined,
  ) {
    this.#footer = parquetMetadata(tail.bytes, { parsers: RAW_STATISTICS, geoparquet: false });
    const root: Node = parquetSchema(this.#footer);
    if (root.children.every(({ element }) => (element.field_id ?? -1) < 0)) {
      applyMapping(root, mapping);
    }
    let leaves = 0;
    for (const node of root.children) {
      const id = node.element.field_id ?? -1;
      const first = leaves;
      leaves += leafCount(node);
      if (this.#columns.has(id)) throw new Error(`two of its columns have the field id ${id}`);
      if (id >= 0) this.#columns.set(id, { node, leaves: [first, leaves] });
    }
    for (const group of this.#footer.row_groups) {
      const rows = Number(group.num_rows);
      const chunks = group.columns.flatMap((chunk) => chunk.meta_data ?? []);
      if (chunks.length !== leaves) throw new Error("a row group lacks columns");
      if (rows > 0) this.groups.push({ firstRow: this.rows, rows, chunks });
      this.rows += rows;
    }
  }

  has(field: Field): boolean {
    return this.#columns.has(field.id);
  }

  keyValue(key: string): string | undefined {
    return this.#footer.key_value_metadata?.find((pair) => pair.key === key)?.value;
  }

  /** What the footer says of a primitive column's values. */
  bounds(group: RowGroup, field: Field): Bounds {
    const column = this.#columns.get(field.id);
    // hyparquet rounds the statistics of decimals, and those of INT96 have no order.
    if (!column || field.kind === "decimal" || column.node.element.type === "INT96") return {};
    const convert = scalarConverter(column.node, field);
    const { min_value: min, max_value: max } = group.chunks[column.leaves[0]]?.statistics ?? {};
    if (!convert || min === undefined || max === undefined) return {};
    if (Number.isNaN(min) || Number.isNaN(max)) return {};
    try {
      return { lower: convert(min as never), upper: convert(max as never) };
    } catch {
      return {}; // A shortened bound may end inside a character.
    }
  }

  /** The bytes of each span, in as few requests as is sensible. */
  async read(spans: Span[]): Promise<Uint8Array[]> {
    whileReading(this.name, () => {
      if (spans.every(([start, end]) => start >= 0 && start < end && end <= this.size)) return;
      throw new Error("its footer points outside it");
    });
    const needed = mergeNeighbours(spans.filter((span) => !cut(this.tail, span)));
    const pieces = [this.tail, ...(await Promise.all(needed.map((s) => this.readRange(...s))))];
    return spans.map((span) => pieces.map((p) => cut(p, span)).find(Boolean) as Uint8Array);
  }

  async columns(group: RowGroup, fields: Field[]): Promise<Column[]> {
    const wanted = fields.map((field) =>
      whileReading(this.name, () => {
        const column = this.#columns.get(field.id);
        if (!column) throw new Error(`it lacks the column '${field.name}'`);
        return { field, node: column.node, chunks: group.chunks.slice(...column.leaves) };
      }),
    );
    const all = wanted.flatMap(({ chunks }) => chunks);
    const [decode, bytes] = await Promise.all([loadDecoder(all), this.read(all.map(spanOf))]);
    let next = 0;
    return wanted.map(({ field, node, chunks }) => {
      const fetched = chunks.map((metadata) => ({ metadata, bytes: bytes[next++] as Uint8Array }));
      const values = whileReading(this.name, () => decode(node, fetched, group.rows));
      const convert = converter(node, field);
      return (row) => whileReading(this.name, () => convert(values[row] as never));
    });
  }
}
