// Values in the one form in which they are compared, whatever file or argument they came from.
import { signedInteger, textOf, toHex, viewOf } from "./bytes.js";
import type { Field } from "./schema.js";
import { formatClock, formatDate, NANOS_PER_DAY, Timestamp } from "./time.js";

/**
 * A `long` is a bigint; so are an unscaled decimal, and the nanoseconds of a time or timestamp. A
 * date is a number of days, and a UUID is bytes.
 */
export type Scalar = boolean | number | bigint | string | Uint8Array;

/** An array is a list, the fields of a struct in order, or the [key, value] pairs of a map. */
export type Cell = null | Scalar | Cell[];

/** A value of a row. */
export type Value =
  | null
  | boolean
  | number
  | bigint
  | string
  | Uint8Array
  | Timestamp
  | Value[]
  | Map<Value, Value>
  | { [field: string]: Value };

export type Row = Record<string, Value>;

/** In the engine's order: text by code point, and NaN last. */
export function compare(a: Scalar, b: Scalar): number {
  if (a === b) return 0;
  if (typeof a === "string" && typeof b === "string") {
    let i = 0;
    while (i < a.length && a[i] === b[i]) i++;
    return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array) {
    const i = a.findIndex((byte, at) => byte !== b[at]);
    return i < 0 ? a.length - b.length : (a[i] ?? -1) - (b[i] ?? -1);
  }
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return a < b ? -1 : 1;
}

/** Reads Iceberg's single-value form, which may be that of a narrower type. */
export function decodeScalar(bytes: Uint8Array, field: Field): Scalar {
  const view = viewOf(bytes);
  const isNarrow = bytes.length === 4;
  const integer = (): bigint =>
    isNarrow ? BigInt(view.getInt32(0, true)) : view.getBigInt64(0, true);
  switch (field.kind) {
    case "boolean":
      return view.getUint8(0) !== 0;
    case "int":
    case "date":
      return Number(integer());
    case "long":
      return integer();
    case "time":
    case "timestamp":
      return integer() * (isNarrow ? NANOS_PER_DAY : field.type.endsWith("_ns") ? 1n : 1000n);
    case "float":
    case "double":
      return isNarrow ? view.getFloat32(0, true) : view.getFloat64(0, true);
    case "decimal":
      return signedInteger(bytes);
    case "string":
      return textOf(bytes);
    default:
      return bytes;
  }
}

function formatDecimal(unscaled: bigint, scale: number): string {
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, "0");
  const text = scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits;
  return unscaled < 0n ? `-${text}` : text;
}

/** The value that the caller sees. */
function present(cell: Cell | undefined, field: Field): Value {
  if (cell === null || cell === undefined) return null;
  const [first, second] = field.children as [Field, Field];
  switch (field.kind) {
    case "decimal":
      return formatDecimal(cell as bigint, field.scale);
    case "date":
      return formatDate(cell as number);
    case "time":
      return formatClock(cell as bigint);
    case "timestamp":
      return new Timestamp(cell as bigint, field.zoned);
    case "uuid":
      return toHex(cell as Uint8Array).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    case "fixed":
    case "binary":
      // A copy, because the cell is a view of a page that other rows share.
      return new Uint8Array(cell as Uint8Array);
    case "list":
      return (cell as Cell[]).map((item) => present(item, first));
    case "map":
      return new Map((cell as Cell[][]).map(([k, v]) => [present(k, first), present(v, second)]));
    case "struct":
      return presentRow(cell as Cell[], field.children);
    default:
      return cell;
  }
}

export function presentRow(cells: Cell[], fields: Field[]): Row {
  return Object.fromEntries(fields.map((field, i) => [field.name, present(cells[i], field)]));
}
