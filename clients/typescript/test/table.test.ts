// Arguments, values, the format gate, and files that were damaged after they were written.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { type TestContext, test } from "node:test";
import { pathToFileURL } from "node:url";
import { xxhash3 } from "hash-wasm";
import { openTable, Timestamp, VERSION } from "intarsia";
import { TABLES } from "./answers.js";
import { serve } from "./server.js";

function copyOf(t: TestContext, name: string): string {
  const folder = fs.mkdtempSync(`${tmpdir()}/intarsia-`);
  t.after(() => fs.rmSync(folder, { recursive: true }));
  fs.cpSync(`${TABLES}/${name}`, folder, { recursive: true });
  return folder;
}

/** Gives the head other properties and a good seal, as a later release would. */
async function setProperties(root: string, properties: object): Promise<void> {
  const path = `${root}/_intarsia/head.json`;
  const head = JSON.parse(fs.readFileSync(path, "utf8"));
  Object.assign(head.table.properties, properties);
  head.checksum = `xxh3:${"0".repeat(16)}`;
  head.checksum = `xxh3:${await xxhash3(JSON.stringify(head))}`;
  fs.writeFileSync(path, JSON.stringify(head));
}

test("the version is the project's", () => {
  assert.equal(VERSION, fs.readFileSync("../../VERSION", "utf8").trim());
});

test("info() describes the schema and the index", async () => {
  const info = (await openTable(pathToFileURL(`${TABLES}/index-zoned/`))).info();
  assert.equal(info.root, `${TABLES}/index-zoned`);
  assert.deepEqual(info.columns, [
    { name: "device", type: "string", required: true },
    { name: "ts", type: "timestamptz", required: true },
  ]);
  const index = { indexColumn: "ts", indexType: "timestamp", indexGranularity: "1h" };
  const key = { entityColumns: ["device"], sequenceColumn: null };
  const expected = { ...index, ...key, timezone: "America/New_York" };
  assert.deepEqual(info.index, expected);
  const pending = (await openTable(`${TABLES}/pending`)).info();
  assert.deepEqual([pending.columns, pending.index], [[], { ...expected, timezone: null }]);
  const { columns } = (await openTable(`${TABLES}/types`)).info();
  const struct = columns.find(({ name }) => name === "struct");
  assert.equal(struct?.type, "struct<x: int, tags: list<string>>");
});

test("rows have the type that the caller gives", async () => {
  type Reading = { device: string; ts: Timestamp; temp: number | null; note: string | null };
  const table = await openTable<Reading, "device" | "ts">(`${TABLES}/live`);
  const [row] = await table.range({ from: new Date("2024-01-01T03:00Z"), columns: ["temp"] });
  assert.equal(JSON.stringify(row), '{"device":"a","ts":"2024-01-01T03:00:00Z","temp":3}');
  // @ts-expect-error It was not asked for.
  assert.equal(row?.note, undefined);
  // @ts-expect-error There is no such column.
  await assert.rejects(table.latest({ columns: ["wind"] }), { name: "SchemaMismatchError" });
});

test("a derived column has the values that patches have repaired", async () => {
  const table = await openTable(`${TABLES}/derived-patched`);
  assert.ok(table.info().readerFeatures.includes("derived-columns"));
  assert.ok(table.info().pendingPatches > 0);
  const rows = await table.range({ columns: ["sum"] });
  const sums = rows.map(({ sum }) => sum);
  assert.deepEqual(sums, [0, 1, 3, 6, 9, 0, 1, 31, 34]);
});

test("a timestamp prints exactly, and rounds down", () => {
  const texts = [0n, -1n, 1_500_000_000n, 1000n, 2n ** 63n * 1000n - 1000n].map((nanos) =>
    String(new Timestamp(nanos)),
  );
  assert.deepEqual(texts, [
    "1970-01-01T00:00:00Z",
    "1969-12-31T23:59:59.999999999Z",
    "1970-01-01T00:00:01.500Z",
    "1970-01-01T00:00:00.000001Z",
    "+294247-01-10T04:00:54.775807Z",
  ]);
  const early = new Timestamp(-1n, false);
  assert.deepEqual([early.epochMicroseconds, early.toDate()], [-1n, new Date(-1)]);
  assert.equal(early.toJSON(), "1969-12-31T23:59:59.999999999");
});

test("bad arguments are refused", async () => {
  const table = await openTable(`${TABLES}/live`);
  for (const [options, name] of [
    [{ start: "2024-01-01" }, "TypeError"],
    ["a", "TypeError"],
    [{ columns: "temp" }, "TypeError"],
    [{ limit: -1 }, "RangeError"],
    [{ limit: 1.5 }, "RangeError"],
    [{ from: 1_704_067_200_000 }, "SchemaMismatchError"],
    [{ from: new Date(Number.NaN) }, "SchemaMismatchError"],
    [{ to: "01/02/2024" }, "SchemaMismatchError"],
    [{ entity: 7 }, "SchemaMismatchError"],
    [{ entity: [null] }, "SchemaMismatchError"],
  ]) {
    await assert.rejects(table.range(options as object), { name });
  }
  await assert.rejects(openTable("s3://bucket/table"), { name: "UnsupportedError" });
});

test("the format gate is the engine's", async (t) => {
  const root = copyOf(t, "live");
  for (const format of ["0.0.3", "0.1.9", "0.1.1-rc.1"]) {
    await setProperties(root, { "intarsia.format-version": format });
    assert.equal((await openTable(root)).info().tableFormat, format);
  }
  const refusal = { name: "UnsupportedError", message: /upgrade the Intarsia client/ };
  for (const format of ["0.2.0", "0.10.0", "1.0.0", "1.1", "next"]) {
    await setProperties(root, { "intarsia.format-version": format });
    await assert.rejects(openTable(root), refusal);
  }
  const features = { "intarsia.reader-features": "patches, teleport" };
  await setProperties(root, { "intarsia.format-version": "0.1.0", ...features });
  await assert.rejects(openTable(root), { name: "UnsupportedError", message: /'teleport'/ });
});

test("a catalog's commit is seen in a folder, and its table refused over HTTP", async (t) => {
  const root = copyOf(t, "live");
  await setProperties(root, { "intarsia.other-catalog": "true" });
  assert.equal((await openTable(root)).info().version, 3);
  const server = await serve(root);
  t.after(server.close);
  await assert.rejects(openTable(server.url), { name: "UnsupportedError", message: /catalog/ });
  fs.writeFileSync(`${root}/metadata/00001-${crypto.randomUUID()}.metadata.json`, "{}");
  await assert.rejects(openTable(root), { name: "HeadError", reason: "stale" });
});

test("last values that are damaged or gone change no answer", async (t) => {
  const root = copyOf(t, "live");
  const table = await openTable(root);
  const expected = await table.latest();
  const path = `${root}/_intarsia/last-values.parquet`;
  fs.writeFileSync(path, fs.readFileSync(path, "latin1").replaceAll("a3", "z9"), "latin1");
  assert.deepEqual(await table.latest(), expected);
  fs.rmSync(path);
  assert.deepEqual(await table.latest(), expected);
});

test("a damaged data file is an error that names it", async (t) => {
  const root = copyOf(t, "live-before");
  const [name = ""] = fs.readdirSync(`${root}/data`);
  const path = `${root}/data/${name}`;
  const whole = fs.readFileSync(path, "latin1");
  const changedAt = (at: number): string =>
    whole.slice(0, at) + String.fromCharCode(whole.charCodeAt(at) ^ 2) + whole.slice(at + 1);
  for (const [content, words] of [
    [whole.replace("b1", "x1"), "a page fails its checksum"],
    // A wrong bound would hide rows, and a wrong size in a page's header would misread them.
    [changedAt(whole.lastIndexOf("b2")), "footer fails its checksum"],
    [changedAt("PAR1".length + 3), "page headers fail their checksum"],
    [`${whole.slice(0, -4)}JUNK`, "not a Parquet file"],
    [whole.slice(0, -1), "bytes, but the table says"],
  ] as const) {
    fs.writeFileSync(path, content, "latin1");
    const refusal = { name: "CorruptTableError", message: new RegExp(`${name}.*${words}`) };
    await assert.rejects((await openTable(root)).range(), refusal);
  }
  fs.rmSync(path);
  await assert.rejects((await openTable(root)).range(), { message: /is missing/ });
});
