// Iceberg's schema, as the head gives it.

export interface FieldJson {
  id: number;
  name: string;
  required: boolean;
  type: TypeJson;
  "initial-default"?: unknown;
}

type TypeJson =
  | string
  | { type: "struct"; fields: FieldJson[] }
  | { type: "list"; "element-id": number; element: TypeJson }
  | { type: "map"; "key-id": number; key: TypeJson; "value-id": number; value: TypeJson };

const KINDS = [
  "boolean",
  "int",
  "long",
  "float",
  "double",
  "decimal",
  "date",
  "time",
  "timestamp",
  "string",
  "uuid",
  "fixed",
  "binary",
  "unknown",
  "struct",
  "list",
  "map",
] as const;

export interface Field {
  id: number;
  name: string;
  required: boolean;
  /** As Iceberg spells it: `decimal(9, 2)`, `timestamptz_ns`, `list<float>`. */
  type: string;
  kind: (typeof KINDS)[number] | "unsupported";
  /** A struct's fields, a list's element, or a map's key and value. */
  children: Field[];
  scale: number;
  zoned: boolean;
  /** What the rows that are older than the field hold, in Iceberg's JSON form. */
  initialDefault: unknown;
}

function childrenOf(type: TypeJson): FieldJson[] {
  if (typeof type === "string") return [];
  if (type.type === "struct") return type.fields;
  if (type.type === "list") {
    return [{ id: type["element-id"], name: "element", required: false, type: type.element }];
  }
  return [
    { id: type["key-id"], name: "key", required: true, type: type.key },
    { id: type["value-id"], name: "value", required: false, type: type.value },
  ];
}

export function parseField(json: FieldJson): Field {
  const name = typeof json.type === "string" ? json.type : json.type.type;
  const stem = name.replace(/(tz)?(_ns)?$|[([].*/, "");
  const children = childrenOf(json.type).map(parseField);
  const inner = children.map((child) => (name === "struct" ? `${child.name}: ` : "") + child.type);
  return {
    id: json.id,
    name: json.name,
    required: json.required,
    type: typeof json.type === "string" ? name : `${name}<${inner.join(", ")}>`,
    kind: KINDS.find((kind) => kind === stem) ?? "unsupported",
    children,
    scale: Number(/,\s*(\d+)\s*\)/.exec(name)?.[1] ?? 0),
    zoned: name.startsWith("timestamptz"),
    initialDefault: json["initial-default"] ?? undefined,
  };
}

/** False for variant and the spatial types, at any depth. */
export function isReadable(field: Field): boolean {
  return field.kind !== "unsupported" && field.children.every(isReadable);
}

export function isFloating(field: Field): boolean {
  return field.kind === "float" || field.kind === "double";
}

/** The field ids of files that were written without any. */
export interface NameMapping {
  "field-id"?: number;
  names: string[];
  fields?: NameMapping[];
}
