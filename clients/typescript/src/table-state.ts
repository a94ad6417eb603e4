// One version of a table.
import { SchemaMismatchError, UnsupportedError, whileReading } from "./errors.js";
import type { FileCache } from "./file-cache.js";
import type { Properties } from "./format-gate.js";
import type { Head, StoredFile } from "./head.js";
import type { ParquetFile } from "./parquet-file.js";
import { type Field, isReadable, type NameMapping, parseField } from "./schema.js";

// Writers differ in `file:`, `./` and doubled slashes.
function normalize(recorded: string): string {
  const path = recorded.replace(/^file:(\/\/localhost(?=\/))?/, "");
  const [start = ""] = /^([^/]+:\/\/|\/)?/.exec(path) ?? [];
  const segments = path.slice(start.length).split("/");
  return start + segments.filter((segment) => segment && segment !== ".").join("/");
}

export class TableState {
  readonly properties: Properties;
  /** Empty until the first append has set the schema. */
  readonly fields: Field[];
  /** The entity columns, the index and any sequence column. Undefined if it is no time series. */
  readonly key: Field[] | undefined;
  /** The place of the index in the key, which is also the number of entity columns. */
  readonly indexAt: number;
  readonly #mapping: NameMapping[] | undefined;

  constructor(
    readonly head: Head,
    readonly files: FileCache,
  ) {
    this.properties = head.table.properties;
    const stored = head.schema.fields.map(parseField);
    const isPending = this.properties["intarsia.pending-schema"] && head.files.length === 0;
    this.fields = isPending ? [] : stored;
    const file = `${files.store.root}/metadata/${head.metadata.name}`;
    const ids = this.properties["intarsia.key-field-ids"]?.split(",");
    this.indexAt = ids ? ids.length - 1 : 0;
    const sequenceId = this.properties["intarsia.sequence-field-id"];
    if (sequenceId !== undefined) ids?.push(sequenceId);
    this.key = ids?.map((id) =>
      whileReading(file, () => {
        const field = stored.find((each) => String(each.id) === id);
        if (field) return field;
        throw new Error(`the key column with the id ${id} is no longer in the schema`);
      }),
    );
    const mapping = this.properties["schema.name-mapping.default"];
    this.#mapping = mapping ? whileReading(file, () => JSON.parse(mapping)) : undefined;
  }

  requireKey(): Field[] {
    if (this.key) return this.key;
    throw new SchemaMismatchError(
      `The table at ${this.files.store.root} has no index, so it is not a time series. ` +
        "`intarsia upgrade --index COLUMN` can give it one.",
    );
  }

  /** The key and the named columns, in schema order. */
  select(names: readonly string[] | undefined): Field[] {
    if (!names) return this.fields.filter(isReadable);
    const byName = new Map(this.fields.map((field) => [field.name, field]));
    const chosen = new Set(this.key);
    for (const name of names) {
      const field = byName.get(name);
      if (!field) {
        const known = [...byName.keys()].slice(0, 20).join(", ") + (byName.size > 20 ? ", …" : "");
        throw new SchemaMismatchError(`The table has no column '${name}'. It has: ${known}.`);
      }
      if (!isReadable(field)) {
        throw new UnsupportedError(
          `The column '${name}' has the type ${field.type}, which cannot be read. Leave it out.`,
        );
      }
      chosen.add(field);
    }
    return this.fields.filter((field) => chosen.has(field));
  }

  /** A table that was copied or moved is read from its own files. */
  open(file: StoredFile): Promise<ParquetFile> {
    const folder = `${normalize(this.head.table.location)}/`;
    const recorded = normalize(file.path);
    const path = recorded.startsWith(folder) ? recorded.slice(folder.length) : recorded;
    return this.files.open({ ...file, path }, this.#mapping);
  }
}
