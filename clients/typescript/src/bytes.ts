// Small codecs, and the format's two checksums.
import { createCRC32, createXXHash3, type IHasher } from "hash-wasm";

const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const SEAL = new TextEncoder().encode("xxh3:");
const SEAL_DIGITS = 16;

export function textOf(bytes: Uint8Array): string {
  return UTF8.decode(bytes);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function fromHex(hex: string): Uint8Array {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

/** Big-endian two's complement. */
export function signedInteger(bytes: Uint8Array): bigint {
  return BigInt.asIntN(8 * bytes.length, BigInt(`0x0${toHex(bytes)}`));
}

export type Checksum = (bytes: Uint8Array) => bigint;

function loadedOnce(create: () => Promise<IHasher>): () => Promise<Checksum> {
  let loaded: Promise<IHasher> | undefined;
  return async () => {
    loaded ??= create();
    const hasher = await loaded;
    return (bytes) => BigInt(`0x${hasher.init().update(bytes).digest()}`);
  };
}

export const loadCrc32 = loadedOnce(createCRC32);
export const loadXxh3 = loadedOnce(createXXHash3);

/**
 * An index file as it was before its seal, the hash after its last `xxh3:`, was written into it.
 * Undefined if it is not whole.
 */
export async function unseal(file: Uint8Array): Promise<Uint8Array | undefined> {
  const at = file.findLastIndex((_, start) => SEAL.every((byte, i) => file[start + i] === byte));
  if (at < 0) return undefined;
  const start = at + SEAL.length;
  const digits = String.fromCharCode(...file.subarray(start, start + SEAL_DIGITS));
  const blanked = new Uint8Array(file).fill("0".charCodeAt(0), start, start + SEAL_DIGITS);
  const hash = (await loadXxh3())(blanked);
  return hash.toString(16).padStart(SEAL_DIGITS, "0") === digits ? blanked : undefined;
}
