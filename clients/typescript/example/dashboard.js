// Each station's latest reading, and a chart of a range. `make dashboard` serves this page with
// the weather table; ?table=URL names any other whose index is a timestamp.
import { drawChart } from "./chart.js";
import { openTable } from "./intarsia/intarsia.js";

const COLORS = ["#2f6fde", "#e07b1a", "#1a9e77", "#c2409a", "#7d5bd6", "#8a8f1c"];
const DAY = 86_400_000;
const REFRESH_MS = 30_000;

const byId = (id) => document.getElementById(id);
const form = byId("controls");
const colorOf = (i) => COLORS[i % COLORS.length];
const formatTime = (ms) => `${new Date(ms).toISOString().slice(0, 16).replace("T", " ")} UTC`;
const formatValue = (value) => value?.toLocaleString("en", { maximumFractionDigits: 1 }) ?? "–";

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

function legend({ name, color }, ...rest) {
  const node = element("span", "series", name, ...rest);
  node.style.setProperty("--series", color);
  return node;
}

async function showingErrors(work) {
  try {
    await work();
    byId("error").hidden = true;
  } catch (error) {
    Object.assign(byId("error"), { hidden: false, textContent: error.message });
  }
}

async function start() {
  const table = await openTable(new URLSearchParams(location.search).get("table") ?? "weather");
  const { index, columns } = table.info();
  if (index?.indexType !== "timestamp") throw new Error("This page needs an index of timestamps.");
  const measures = columns.filter(({ type }) => /^(double|float)$/.test(type)).map((c) => c.name);
  if (measures.length === 0) throw new Error("This page needs a column of floats.");
  const nameOf = (row) => index.entityColumns.map((name) => row[name]).join(" / ") || "Series";
  const timeOf = (row) => row[index.indexColumn].epochMilliseconds;
  let stations = [];
  let chartsAsked = 0;

  async function loadStations() {
    const rows = await table.latest({ columns: measures });
    stations = rows.map((row, i) => ({ row, name: nameOf(row), color: colorOf(i) }));
    const { root, version, rows: count } = table.info();
    const size = count === null ? [] : [`${count.toLocaleString("en")} rows`];
    byId("summary").textContent = [root.split("/").at(-1), `version ${version}`, ...size].join(
      " · ",
    );
  }

  function card(station, column) {
    const { row } = station;
    const details = measures
      .filter((name) => name !== column)
      .slice(0, 6)
      .map((name) =>
        element("div", "", element("dt", "", name), element("dd", "", formatValue(row[name]))),
      );
    return element(
      "article",
      "panel",
      element("h2", "", legend(station), element("small", "", formatTime(timeOf(row)))),
      element("p", "reading", formatValue(row[column]), " ", element("small", "", column)),
      element("dl", "", ...details),
    );
  }

  async function show() {
    const column = form.column.value;
    byId("stations").replaceChildren(...stations.map((station) => card(station, column)));
    if (!form.checkValidity()) return;
    const [from, to] = [form.from.valueAsNumber, form.to.valueAsNumber + DAY];
    const asked = ++chartsAsked;
    const rows = await table.range({ from: new Date(from), to: new Date(to), columns: [column] });
    if (asked !== chartsAsked) return;

    const rowsOf = Map.groupBy(rows, nameOf);
    const series = stations.map((station) => ({
      ...station,
      points: (rowsOf.get(station.name) ?? []).map((row) => [timeOf(row), row[column]]),
    }));
    const readOut = (time) => {
      const nearer = (a, b) => (Math.abs(b[0] - time) < Math.abs(a[0] - time) ? b : a);
      const [at] = time === undefined ? [] : series.flatMap((s) => s.points).reduce(nearer);
      const valueAt = ({ points }) => formatValue(points.find((point) => point[0] === at)?.[1]);
      byId("readout").replaceChildren(
        ...series.map((s) => (at === undefined ? legend(s) : legend(s, `: ${valueAt(s)}`))),
        element("small", "", at === undefined ? "" : formatTime(at)),
      );
    };
    readOut();
    window.onresize = () => drawChart(byId("chart"), series, from, to, readOut);
    window.onresize();
    byId("caption").textContent =
      `${rows.length.toLocaleString("en")} readings of ${column}, in UTC`;
  }

  function pickLastDays(days) {
    const end = stations.reduce((latest, { row }) => Math.max(latest, timeOf(row)), 0);
    form.from.valueAsNumber = end - (days - 1) * DAY;
    form.to.valueAsNumber = end;
    return show();
  }

  form.column.append(...measures.map((name) => new Option(name, name, false, name === "temp_c")));
  form.onchange = () => showingErrors(show);
  for (const button of form.querySelectorAll("button")) {
    button.onclick = () => showingErrors(() => pickLastDays(Number(button.value)));
  }
  await loadStations();
  document.querySelector("main").hidden = false;

  let shown = table.info().version;
  const follow = async () => {
    const version = await table.refresh();
    if (version === shown) return;
    await loadStations();
    await show();
    shown = version;
  };
  setInterval(() => showingErrors(follow), REFRESH_MS);
  await pickLastDays(14);
}

await showingErrors(start);
if (document.querySelector("main").hidden) byId("summary").textContent = "";
