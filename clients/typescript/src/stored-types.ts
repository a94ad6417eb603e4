// How a file's physical values become cells of the column as the table now has it.
import type { SchemaElement } from "hyparquet";
import { signedInteger, textOf } from "./bytes.js";
import type { Cell, Scalar } from "./cells.js";
import { UnsupportedError } from "./errors.js";
import { defaultOf } from "./literals.js";
import type { Field, NameMapping } from "./schema.js";
import { NANOS_PER_DAY } from "./time.js";

/** A node of a file's schema. */
export interface Node {
  element: SchemaElement;
  children: Node[];
}

type Convert<T> = (raw: never) => T;

const NANOS_PER_UNIT: Record<string, bigint> = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };

function isAnnotated({ element }: Node, name: string): boolean {
  return element.converted_type?.startsWith(name) || element.logical_type?.type === name;
}

// By Parquet's rules for older writers, the repeated node may be the element itself.
function elementOf(list: Node, repeated: Node): Node {
  const [only, second] = repeated.children;
  const isLegacy = ["array", `${list.element.name}_tuple`].includes(repeated.element.name);
  return only && !second && !isLegacy ? only : repeated;
}

/** Gives field ids to the children of a node, in a file that has none. */
export function applyMapping(node: Node, mappings: NameMapping[] = []): void {
  const [repeated] = node.children;
  let named = node.children.map((child): [string, Node] => [child.element.name, child]);
  if (repeated && isAnnotated(node, "LIST")) named = [["element", elementOf(node, repeated)]];
  if (repeated && isAnnotated(node, "MAP")) {
    named = repeated.children.map((child, i) => [i === 0 ? "key" : "value", child]);
  }
  for (const [name, child] of named) {
    const mapping = mappings.find((each) => each.names.includes(name));
    child.element.field_id = mapping?.["field-id"];
    applyMapping(child, mapping?.fields);
  }
}

function integerConverter(element: SchemaElement): Convert<bigint> | undefined {
  const { type, converted_type: converted, logical_type: logical } = element;
  if (type !== "INT32" && type !== "INT64") return undefined;
  if ((converted && !converted.includes("INT_")) || (logical && logical.type !== "INTEGER")) return;
  if (!converted?.startsWith("UINT") && !(logical && !logical.isSigned)) return BigInt;
  return (raw: number | bigint) => BigInt.asUintN(type === "INT32" ? 32 : 64, BigInt(raw));
}

function timeConverter(element: SchemaElement): Convert<bigint> | undefined {
  const { type, converted_type: converted, logical_type: logical } = element;
  if (type === "INT96") return (nanos: bigint) => nanos;
  const unit = logical && "unit" in logical ? logical.unit : converted?.split("_")[1];
  const isDate = converted === "DATE" || logical?.type === "DATE";
  const nanos = isDate ? NANOS_PER_DAY : NANOS_PER_UNIT[unit ?? ""];
  return nanos === undefined ? undefined : (raw: number | bigint) => BigInt(raw) * nanos;
}

function decimalConverter(node: Node, scale: number): Convert<bigint> | undefined {
  const { logical_type: logical, scale: declared = 0 } = node.element;
  const stored = logical?.type === "DECIMAL" ? logical.scale : declared;
  const unscaled = isAnnotated(node, "DECIMAL")
    ? (raw: Uint8Array | bigint) => (raw instanceof Uint8Array ? signedInteger(raw) : BigInt(raw))
    : integerConverter(node.element);
  if (!unscaled || stored > scale) return undefined;
  const factor = 10n ** BigInt(scale - stored);
  return (raw) => unscaled(raw) * factor;
}

// Rows that share a dictionary entry share its array, and in a sorted file they are neighbours.
function textConverter(): Convert<string> {
  let [last, text] = [undefined as Uint8Array | undefined, ""];
  return (raw: Uint8Array) => {
    if (raw !== last) [last, text] = [raw, textOf(raw)];
    return text;
  };
}

/** Undefined if the leaf's values are not, or may not be, values of the field. */
export function scalarConverter(node: Node, field: Field): Convert<Scalar> | undefined {
  const { type } = node.element;
  const same = (raw: Scalar): Scalar => raw;
  const isBytes = type?.endsWith("BYTE_ARRAY") && !isAnnotated(node, "DECIMAL");
  const integer = integerConverter(node.element);
  switch (field.kind) {
    case "boolean":
      return type === "BOOLEAN" ? same : undefined;
    case "long":
      return integer;
    case "int":
      return integer && type === "INT32" ? (raw) => Number(integer(raw)) : undefined;
    case "float":
    case "double":
      return type === "FLOAT" || type === "DOUBLE" ? same : undefined;
    case "decimal":
      return decimalConverter(node, field.scale);
    case "date":
      return isAnnotated(node, "DATE") ? same : undefined;
    case "time":
    case "timestamp":
      return timeConverter(node.element);
    case "string":
      return isBytes ? textConverter() : undefined;
    case "uuid":
    case "fixed":
    case "binary":
      return isBytes ? same : undefined;
    default:
      return undefined;
  }
}

// A decoded group has its children under their positions.
type Group<T = never> = Record<number, T>;

function nestedConverter(node: Node, field: Field): Convert<Cell> | undefined {
  const [repeated] = node.children;
  if (!repeated) return undefined;
  if (field.kind === "struct") {
    const readers = field.children.map((child): Convert<Cell> => {
      const at = node.children.findIndex((each) => each.element.field_id === child.id);
      const stored = node.children[at];
      if (!stored) return () => defaultOf(child);
      const convert = converter(stored, child);
      return (raw: Group) => convert(raw[at] as never);
    });
    return (raw) => readers.map((read) => read(raw));
  }
  if (repeated.element.repetition_type !== "REPEATED") return undefined;
  const element = elementOf(node, repeated);
  const parts = field.kind === "map" ? repeated.children : [element];
  if (parts.length !== field.children.length) return undefined;
  const converters = field.children.map((child, i) => converter(parts[i] as Node, child));
  const entry = (raw: Group): Cell[] => converters.map((convert, i) => convert(raw[i] as never));
  const [first] = converters as [Convert<Cell>];
  const item = element === repeated ? first : (raw: Group) => first(raw[0] as never);
  return (raw: [never[]]) => raw[0].map(field.kind === "map" ? entry : item);
}

export function converter(node: Node, field: Field): Convert<Cell> {
  const convert =
    field.children.length > 0 ? nestedConverter(node, field) : scalarConverter(node, field);
  return (raw) => {
    if (raw === null) return null;
    if (convert) return convert(raw);
    throw new UnsupportedError(
      `A file stores the column '${field.name}' in a form that this client cannot read as ` +
        `${field.type}. Leave the column out, or read it with the Python package.`,
    );
  };
}
