/** Every failure derives from this. Its message says what happened, where, and what to do. */
export class IntarsiaError extends Error {
  override name = "IntarsiaError";
  /** The table that the call was made on. */
  tableRoot: string | undefined;
}

/** There is no table at the location. */
export class TableNotFoundError extends IntarsiaError {
  override name = "TableNotFoundError";
}

/** The head cannot be used. `intarsia maintain` writes a new one. */
export class HeadError extends IntarsiaError {
  override name = "HeadError";

  constructor(
    readonly reason: "missing" | "stale" | "damaged",
    message: string,
  ) {
    super(message);
  }
}

/** A newer format, delete files, or anything else that this client cannot answer exactly. */
export class UnsupportedError extends IntarsiaError {
  override name = "UnsupportedError";
}

/** An argument does not fit the table's schema, or the table has no index. */
export class SchemaMismatchError extends IntarsiaError {
  override name = "SchemaMismatchError";
}

/** The table was replaced by another since it was opened. */
export class ConflictError extends IntarsiaError {
  override name = "ConflictError";
}

/** A file of the table is missing, cut off or malformed. */
export class CorruptTableError extends IntarsiaError {
  override name = "CorruptTableError";
}

/** The disk, the network or the server failed. */
export class StorageError extends IntarsiaError {
  override name = "StorageError";
}

export function messageOf(cause: unknown): string {
  return cause instanceof Error ? cause.message : String(cause);
}

/** Runs a decoder, and blames the file for whatever is not one of our errors already. */
export function whileReading<T>(file: string, decode: () => T): T {
  try {
    return decode();
  } catch (cause) {
    if (cause instanceof IntarsiaError) throw cause;
    const message = `Cannot read ${file}: ${messageOf(cause)}. Check it with \`intarsia verify\`.`;
    throw new CorruptTableError(message, { cause });
  }
}
