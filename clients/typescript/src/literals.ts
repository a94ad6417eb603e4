// Values that callers and schemas spell out.
import { fromHex } from "./bytes.js";
import type { Cell, Scalar } from "./cells.js";
import { SchemaMismatchError, UnsupportedError } from "./errors.js";
import type { Field } from "./schema.js";
import {
  fromLocal,
  NANOS_PER_DAY,
  NANOS_PER_MILLI,
  parseClock,
  parseTime,
  Timestamp,
} from "./time.js";

/** A value of a key column: as a row gives it, or for a time also a `Date` or ISO 8601 text. */
export type KeyValue = boolean | number | bigint | string | Uint8Array | Date | Timestamp;

function asDecimal(given: unknown, scale: number): bigint | undefined {
  // A number this large has been rounded already.
  if (typeof given === "number" && Math.abs(given) > Number.MAX_SAFE_INTEGER) return undefined;
  const match = typeof given === "object" ? null : /^(-?\d+)(?:\.(\d*?)0*)?$/.exec(String(given));
  const [, whole, fraction = ""] = match ?? [];
  return whole && fraction.length <= scale
    ? BigInt(whole + fraction.padEnd(scale, "0"))
    : undefined;
}

function asNanos(given: unknown, field: Field, timeZone?: string): bigint | undefined {
  if (given instanceof Date) {
    return Number.isNaN(given.getTime()) ? undefined : BigInt(given.getTime()) * NANOS_PER_MILLI;
  }
  const time = typeof given === "string" ? parseTime(given) : given;
  if (!(time instanceof Timestamp) || (time.zoned && !field.zoned)) return undefined;
  const isLocal = timeZone && field.zoned && !time.zoned;
  return isLocal ? fromLocal(time.epochNanoseconds, timeZone) : time.epochNanoseconds;
}

function asScalar(given: unknown, field: Field, timeZone?: string): Scalar | undefined {
  switch (field.kind) {
    case "boolean":
      return typeof given === "boolean" ? given : undefined;
    case "int": {
      const integer = asDecimal(given, 0);
      return integer === undefined ? undefined : Number(integer);
    }
    case "long":
    case "decimal":
      return asDecimal(given, field.scale);
    case "float":
      return typeof given === "number" ? Math.fround(given) : undefined;
    case "double":
      return typeof given === "number" ? given : undefined;
    case "date": {
      const nanos = asNanos(given, field);
      const isMidnight = nanos !== undefined && nanos % NANOS_PER_DAY === 0n;
      return isMidnight ? Number(nanos / NANOS_PER_DAY) : undefined;
    }
    case "time":
      return typeof given === "string" ? parseClock(given) : undefined;
    case "timestamp":
      return asNanos(given, field, timeZone);
    case "string":
      return typeof given === "string" ? given : undefined;
    case "uuid": {
      const digits = typeof given === "string" ? given.replaceAll("-", "") : "";
      return /^[0-9a-f]{32}$/i.test(digits) ? fromHex(digits) : undefined;
    }
    case "fixed":
    case "binary":
      return given instanceof Uint8Array ? given : undefined;
    default:
      return undefined;
  }
}

function adviceFor(field: Field): string {
  if (field.kind === "long") return " Give a whole number, and beyond 2^53 a bigint.";
  if (field.kind === "date") return " Give text such as 2024-01-31, or a Date at midnight UTC.";
  if (field.kind !== "timestamp") return "";
  return ` Give a Date, a Timestamp or ISO 8601 text${field.zoned ? "" : ", with no zone"}.`;
}

/** An argument as a value of a key column. A time with no offset is in `timeZone`, else UTC. */
export function parseKeyValue(given: unknown, field: Field, timeZone?: string): Scalar {
  const value = asScalar(given, field, timeZone);
  if (value !== undefined) return value;
  throw new SchemaMismatchError(
    `The ${given === null ? "value" : typeof given} '${String(given)}' is no value of the key ` +
      `column '${field.name}', of the type ${field.type}.${adviceFor(field)}`,
  );
}

/** What a field holds in a file that lacks it. */
export function defaultOf(field: Field): Cell {
  const json = field.initialDefault;
  if (json === undefined) {
    if (field.required) throw new Error(`it lacks the required column '${field.name}'`);
    return null;
  }
  const isHex = typeof json === "string" && (field.kind === "binary" || field.kind === "fixed");
  const value = isHex ? fromHex(json) : asScalar(json, field);
  if (value !== undefined) return value;
  throw new UnsupportedError(
    `This client cannot read the default of the column '${field.name}' exactly. ` +
      "Leave the column out, or read it with the Python package.",
  );
}
