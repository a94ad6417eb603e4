// Which keys a query asks for. A key is the entity columns, the index and any sequence column.
import { compare, type Scalar } from "./cells.js";
import { SchemaMismatchError } from "./errors.js";
import { type KeyValue, parseKeyValue } from "./literals.js";
import type { Field } from "./schema.js";

/** A value; or with several entity columns, an array of all or an object that gives some. */
export type Entity = KeyValue | readonly KeyValue[] | { readonly [column: string]: KeyValue };

export type Key = Scalar[];

/** Inclusive, and unknown where undefined. NaN may lie outside them. */
export interface Bounds {
  lower?: Scalar | undefined;
  upper?: Scalar | undefined;
}

/** The leading columns of a key; undefined is any value. */
type Pattern = (Scalar | undefined)[];

/** Undefined comes before every value. */
export function compareKeys(a: Pattern, b: Pattern): number {
  for (let i = 0; i < a.length; i++) {
    const [x, y] = [a[i], b[i]];
    const order =
      x === undefined || y === undefined
        ? Number(x !== undefined) - Number(y !== undefined)
        : compare(x, y);
    if (order !== 0) return order;
  }
  return 0;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  const prototype = typeof value === "object" && value ? Object.getPrototypeOf(value) : undefined;
  return prototype === Object.prototype || prototype === null;
}

function parsePattern(entity: unknown, columns: Field[], timeZone?: string): Pattern {
  const names = columns.map(({ name }) => name);
  const known = names.length > 0 ? `'${names.join("', '")}'` : "none";
  if (isRecord(entity)) {
    const stranger = Object.keys(entity).find((name) => !names.includes(name));
    if (stranger !== undefined) {
      throw new SchemaMismatchError(`'${stranger}' is no entity column. The table has ${known}.`);
    }
    return columns.map((column) =>
      Object.hasOwn(entity, column.name)
        ? parseKeyValue(entity[column.name], column, timeZone)
        : undefined,
    );
  }
  const values: unknown[] = Array.isArray(entity) ? entity : [entity];
  if (values.length !== columns.length) {
    throw new SchemaMismatchError(
      `entity must give a value for each entity column, or be an object. The table has ${known}.`,
    );
  }
  return columns.map((column, i) => parseKeyValue(values[i], column, timeZone));
}

function parsePatterns(entity: unknown, columns: Field[], timeZone?: string): Pattern[] {
  if (entity === undefined || entity === null) return [columns.map(() => undefined)];
  // With several entity columns, an array of plain values can only be one entity.
  const isSeveral =
    Array.isArray(entity) &&
    (columns.length === 1 || entity.every((each) => Array.isArray(each) || isRecord(each)));
  return (isSeveral ? entity : [entity]).map((each) => parsePattern(each, columns, timeZone));
}

function mayHold({ lower, upper }: Bounds, value: Scalar | undefined): boolean {
  if (value === undefined || Number.isNaN(value)) return true;
  return (
    (lower === undefined || compare(lower, value) <= 0) &&
    (upper === undefined || compare(value, upper) <= 0)
  );
}

export class KeyFilter {
  readonly #patterns: Pattern[];
  readonly #indexAt: number;
  readonly #from: Scalar | undefined;
  readonly #to: Scalar | undefined;

  constructor(
    key: Field[],
    indexAt: number,
    { entity, from, to }: { entity?: unknown; from?: unknown; to?: unknown },
    timeZone?: string,
  ) {
    const parse = (end: unknown): Scalar | undefined =>
      end === undefined || end === null
        ? undefined
        : parseKeyValue(end, key[indexAt] as Field, timeZone);
    this.#patterns = parsePatterns(entity, key.slice(0, indexAt), timeZone);
    this.#indexAt = indexAt;
    this.#from = parse(from);
    this.#to = parse(to);
  }

  picksEntity(key: Key): boolean {
    return this.#patterns.some((pattern) =>
      pattern.every((value, i) => value === undefined || compare(value, key[i] as Scalar) === 0),
    );
  }

  picks(key: Key): boolean {
    const index = key[this.#indexAt];
    return this.#overlaps({ lower: index, upper: index }) && this.picksEntity(key);
  }

  /** The entities that may have a picked row within these bounds of the key's columns. */
  patternsWithin(bounds: Bounds[]): Pattern[] {
    if (!this.#overlaps(bounds[this.#indexAt] ?? {})) return [];
    return this.#patterns.filter((each) => each.every((v, i) => mayHold(bounds[i] ?? {}, v)));
  }

  /** No picked row within the bounds comes before this. Undefined if there can be none. */
  leastKey(bounds: Bounds[]): Pattern | undefined {
    return this.patternsWithin(bounds)
      .map((pattern) => bounds.map(({ lower }, i) => pattern[i] ?? lower))
      .sort(compareKeys)[0];
  }

  #overlaps({ lower, upper }: Bounds): boolean {
    return (
      (this.#from === undefined || upper === undefined || upper >= this.#from) &&
      (this.#to === undefined || lower === undefined || lower < this.#to)
    );
  }
}
