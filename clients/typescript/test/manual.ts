// The code blocks of the pages that describe the client.
import { readFileSync } from "node:fs";

export const MANUAL = "../../docs/typescript.md";

export function blocksOf(page: string, language: string): string {
  const blocks = readFileSync(page, "utf8").matchAll(
    new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"),
  );
  return Array.from(blocks, ([, code]) => code).join("\n");
}
