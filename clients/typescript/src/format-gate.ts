// The engine's rule for which tables may be read: see "Compatibility" in docs/format.md.
import { UnsupportedError } from "./errors.js";

const ICEBERG_FORMAT = 3;
const [MAJOR, MINOR] = [0, 1] as [number, number];
const FEATURES = [
  "added-columns",
  "patches",
  "patch-bases",
  "batch-log",
  "former-names",
  "clock-buckets",
  "sequence-column",
  "derived-columns",
];

export type Properties = Record<string, string | undefined>;

export function readerFeatures(properties: Properties): string[] {
  const names = (properties["intarsia.reader-features"] ?? "").split(",");
  return names.map((name) => name.trim()).filter(Boolean);
}

function canRead(format: string): boolean {
  const match = /^(\d+)\.(\d+)\.\d+($|[-+])/.exec(format);
  if (!match) return false;
  const [major, minor] = [Number(match[1]), Number(match[2])];
  return major < MAJOR || (major === MAJOR && (MAJOR > 0 || minor <= MINOR));
}

export function checkReadable(icebergFormat: number, properties: Properties): void {
  const refuse = (what: string): never => {
    throw new UnsupportedError(`The table ${what}. Please upgrade the Intarsia client.`);
  };
  if (icebergFormat > ICEBERG_FORMAT) {
    refuse(`has the Iceberg format ${icebergFormat}, which this release cannot read`);
  }
  const format = properties["intarsia.format-version"];
  if (format !== undefined && !canRead(format)) {
    const release = `this release (format ${MAJOR}.${MINOR})`;
    refuse(`has the Intarsia format '${format}', which ${release} cannot read`);
  }
  const unknown = readerFeatures(properties).find((name) => !FEATURES.includes(name));
  if (unknown) refuse(`uses the feature '${unknown}', which this release does not know`);
  if (properties["encryption.key-id"] !== undefined) {
    throw new UnsupportedError("The table is encrypted, and encryption is not supported.");
  }
}
