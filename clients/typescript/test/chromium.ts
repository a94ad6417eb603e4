// The client in headless Chromium, which CHROMIUM names or the PATH has.
import assert from "node:assert/strict";
import { cpSync, existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, type TestContext, test } from "node:test";
import { openTable } from "intarsia";
import { chromium, type Page } from "playwright-core";
import { CASES, checkOutcomes, TABLES } from "./answers.js";
import { blocksOf, MANUAL } from "./manual.js";
import { type Habits, serve } from "./server.js";

const SITE = "build/site";
const CLIENT = "/intarsia/intarsia.js";

rmSync(SITE, { recursive: true, force: true });
cpSync("example", SITE, { recursive: true });
cpSync("dist/standalone", `${SITE}/intarsia`, { recursive: true });
cpSync("build/test/cases.js", `${SITE}/cases.js`);
symlinkSync(TABLES, `${SITE}/tables`);
symlinkSync(`${TABLES}/weather`, `${SITE}/weather`);
writeFileSync(`${SITE}/blank.html`, "<!doctype html>");
writeFileSync(`${SITE}/manual.html`, blocksOf(MANUAL, "html"));

const executablePath =
  process.env.CHROMIUM ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")])
    .find((path) => existsSync(path));
assert.ok(executablePath, "Install Chromium, or set CHROMIUM to its path.");
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
const site = await serve(SITE);
after(async () => {
  await browser.close();
  site.close();
});

async function visit(t: TestContext, path: string): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1140, height: 850 } });
  const errors: Error[] = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(`${site.url}/${path}`);
  return page;
}

const PLACES: Record<string, Habits | undefined> = {
  "the page's own server": undefined,
  "another origin": { cors: true, longCaching: true },
  "a server without ranges": { cors: true, ignoresRanges: true },
};
for (const [place, habits] of Object.entries(PLACES)) {
  test(`the client answers as the engine does, from ${place}`, async (t) => {
    const other = habits && (await serve(TABLES, habits));
    t.after(() => other?.close());
    const page = await visit(t, "blank.html");
    for (const [name, cases] of Object.entries(CASES)) {
      const location = other ? `${other.url}/${name}` : `tables/${name}`;
      // As text both ways, because Playwright drops a member called __proto__.
      const outcomes = await page.evaluate(
        async ([client, runner, location, cases]) => {
          const { runCases } = await import(runner);
          return JSON.stringify(await runCases(await import(client), location, JSON.parse(cases)));
        },
        [CLIENT, "/cases.js", location, JSON.stringify(cases)] as const,
      );
      checkOutcomes(new URL(location, site.url).href, cases, JSON.parse(outcomes));
    }
  });
}

test("the browser's cache hides no newer version", async (t) => {
  const server = await serve(`${TABLES}/live-before`, { cors: true, longCaching: true });
  t.after(server.close);
  const page = await visit(t, "blank.html");
  const newest = () =>
    page.evaluate(
      async ([client, url]) =>
        (await (await (await import(client)).openTable(url)).latest())[0].temp,
      [CLIENT, server.url] as const,
    );
  assert.equal(await newest(), 2);
  server.folder = `${TABLES}/live`;
  assert.equal(await newest(), 3);
});

test("the manual's page shows the latest readings", async (t) => {
  const page = await visit(t, "manual.html");
  await page.getByText(/EWR 2013-12-30T23:00:00Z 28.94.*JFK.*LGA/s).waitFor();
});

test("the example shows each station's latest reading, and charts a range", async (t) => {
  const weather = await openTable(`${TABLES}/weather`);
  const page = await visit(t, "");
  const awaitChart = async (column: string, from: string) => {
    const { length } = await weather.range({ from, columns: [] });
    await page.getByText(`${length.toLocaleString("en")} readings of ${column},`).waitFor();
    const readings = (await weather.latest()).map((row) => Number(row[column]).toFixed(1));
    const shown = await page.locator(".reading").allTextContents();
    assert.deepEqual(shown.map(Number.parseFloat), readings.map(Number));
    assert.equal(await page.locator("#chart path").count(), 3);
  };
  await awaitChart("temp_c", "2013-12-17");
  await page.hover("#chart");
  assert.match(await page.innerText("#readout"), /EWR: -?\d.*2013-12-2\d \d\d:00 UTC/s);
  await page.screenshot({ path: "build/example.png" });

  await page.selectOption("select", "wind_speed");
  await page.getByText("Year").click();
  await awaitChart("wind_speed", "2012-12-31");
  await page.fill("[name=to]", "2012-12-31");
  await page.getByText("No readings in this range").waitFor();
});

test("the example shows what is wrong with a table", async (t) => {
  const page = await visit(t, "?table=tables/stale");
  await page.getByText(/is stale.*intarsia maintain/).waitFor();
});
