// Decodes one column of one row group with hyparquet. It is shown a schema with no annotations and
// no names, since its own conversions round decimals and times, and mix up names that have dots.
import { decompress } from "fzstd";
import type { ColumnMetaData, Compressors, SchemaTree } from "hyparquet";
import { assembleColumn } from "hyparquet/src/assemble.js";
import { parquetHeader, readColumn } from "hyparquet/src/column.js";
import { DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { type Checksum, loadCrc32, viewOf } from "./bytes.js";
import type { Node } from "./stored-types.js";

export interface Chunk {
  metadata: ColumnMetaData;
  bytes: Uint8Array;
}

/** The column's physical values, from the chunks of its leaves. */
export type Decode = (column: Node, chunks: Chunk[], rows: number) => unknown[];

// INT96 is a time with no annotation.
const PARSERS = { ...DEFAULT_PARSERS, timestampFromNanoseconds: (nanos: bigint) => nanos };

function bareTree({ element, children }: Node, path: string[]): SchemaTree {
  const { type, type_length, repetition_type } = element;
  return {
    element: { name: path.at(-1) ?? "", type, type_length, repetition_type },
    children: children.map((child, i) => bareTree(child, [...path, String(i)])),
    path,
    count: 0,
  };
}

function leafRoutes(tree: SchemaTree): SchemaTree[][] {
  if (tree.children.length === 0) return [[tree]];
  return tree.children.flatMap(leafRoutes).map((route) => [tree, ...route]);
}

function checkPages({ bytes, metadata }: Chunk, crc32: Checksum): void {
  const reader = { view: viewOf(bytes), offset: 0 };
  const headers: number[] = [];
  let values = 0;
  while (reader.offset < bytes.length) {
    const start = reader.offset;
    const header = parquetHeader(reader);
    for (const byte of bytes.subarray(start, reader.offset)) headers.push(byte);
    const end = reader.offset + header.compressed_page_size;
    if (!(end >= reader.offset && end <= bytes.length)) throw new Error("a page is cut off");
    const page = bytes.subarray(reader.offset, end);
    if (header.crc !== undefined && crc32(page) !== BigInt(header.crc >>> 0)) {
      throw new Error("a page fails its checksum");
    }
    values += (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0;
    reader.offset = end;
  }
  const recorded = metadata.key_value_metadata?.find(({ key }) => key === "intarsia.crc")?.value;
  if (recorded !== undefined && crc32(Uint8Array.from(headers)) !== BigInt(`0x${recorded}`)) {
    throw new Error("its page headers fail their checksum");
  }
  if (values !== Number(metadata.num_values)) throw new Error("its pages lack some values");
}

// The rarer codecs are larger than all of this client, so they are loaded only on demand.
async function compressorsFor(chunks: ColumnMetaData[]): Promise<Compressors> {
  return chunks.every(({ codec }) => ["UNCOMPRESSED", "SNAPPY", "ZSTD"].includes(codec))
    ? { ZSTD: (input) => decompress(input) }
    : (await import("hyparquet-compressors")).compressors;
}

/** A decoder for these chunks. */
export async function loadDecoder(expected: ColumnMetaData[]): Promise<Decode> {
  const [compressors, crc32] = await Promise.all([compressorsFor(expected), loadCrc32()]);
  return (column, chunks, rows) => {
    const root = bareTree({ element: { name: "" }, children: [column] }, []);
    const leaves = leafRoutes(root).map((schemaPath, i) => {
      const chunk = chunks[i] as Chunk;
      const { element, path } = schemaPath.at(-1) as SchemaTree;
      const { type, codec } = chunk.metadata;
      checkPages(chunk, crc32);
      const pages = readColumn(
        { view: viewOf(chunk.bytes), offset: 0 },
        { groupStart: 0, groupRows: rows, selectStart: 0, selectEnd: rows },
        {
          pathInSchema: path,
          type,
          element,
          schemaPath,
          codec,
          compressors,
          parsers: PARSERS,
          utf8: false,
        },
      );
      const found = pages.numRows ?? pages.data.reduce((sum, page) => sum + page.length, 0);
      if (found !== rows) throw new Error(`a column has ${found} rows instead of ${rows}`);
      return [path.join("."), pages] as const;
    });
    if (column.children.length > 0) {
      const [tree] = root.children as [SchemaTree];
      return assembleColumn(tree, new Map(leaves), PARSERS, 0, rows);
    }
    const pages = leaves.flatMap(([, leaf]) => leaf.data);
    return ([] as unknown[]).concat(...pages.map((page) => Array.from<unknown>(page)));
  };
}
