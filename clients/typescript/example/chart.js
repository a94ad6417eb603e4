// A line chart in SVG. A series is { color, points }, and a point is [milliseconds, value or null].
const MARGIN = { top: 12, right: 16, bottom: 28, left: 48 };
const HOUR = 3_600_000;

function add(svg, name, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return svg.appendChild(node);
}

function valueTicks(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b), low + 1e-3);
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= 7);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function timeTicks(from, to, room) {
  const needed = (to - from) / HOUR / room;
  const step = HOUR * ([3, 6, 12].find((hours) => hours >= needed) ?? 24 * Math.ceil(needed / 24));
  return Array.from({ length: Math.ceil((to - from) / step) }, (_, i) => {
    const time = from + i * step;
    const format = time % (24 * HOUR) ? { timeStyle: "short" } : { month: "short", day: "numeric" };
    return [time, new Date(time).toLocaleString("en-GB", { ...format, timeZone: "UTC" })];
  });
}

// The line breaks at a null, and where readings lie much further apart than is usual.
function outline(points, x, y) {
  const steps = points.slice(1).map(([time], i) => time - points[i][0]);
  const usual = steps.toSorted((a, b) => a - b)[steps.length >> 1];
  const moves = points.map(([time, value], i) => {
    if (!Number.isFinite(value)) return "";
    const isJoined = Number.isFinite(points[i - 1]?.[1]) && steps[i - 1] <= 2.5 * usual;
    const at = `${x(time).toFixed(1)},${y(value).toFixed(1)}`;
    return isJoined ? `L${at}` : `M${at}h0`;
  });
  return moves.join("");
}

/** `onPoint` gets the time under the pointer, or nothing when it leaves. */
export function drawChart(svg, series, from, to, onPoint) {
  svg.replaceChildren();
  svg.onpointermove = null;
  const { width, height } = svg.getBoundingClientRect();
  const values = series.flatMap(({ points }) => points.map((p) => p[1])).filter(Number.isFinite);
  if (values.length === 0) {
    add(svg, "text", { x: "50%", y: "50%", "text-anchor": "middle" }, "No readings in this range");
    return;
  }
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const ticks = valueTicks(values);
  const x = (time) => left + ((time - from) / (to - from)) * (right - left);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);

  for (const tick of ticks) {
    add(svg, "line", { x1: left, x2: right, y1: y(tick), y2: y(tick) });
    const label = tick.toLocaleString("en", { maximumSignificantDigits: 6 });
    add(svg, "text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, label);
  }
  for (const [time, label] of timeTicks(from, to, (right - left) / 90)) {
    add(svg, "line", { x1: x(time), x2: x(time), y1: bottom, y2: bottom + 5 });
    add(svg, "text", { x: x(time), y: bottom + 20, "text-anchor": "middle" }, label);
  }
  for (const { color, points } of series) {
    add(svg, "path", { stroke: color, d: outline(points, x, y) });
  }

  const cursor = add(svg, "line", { class: "cursor", x1: -1, x2: -1, y1: top, y2: bottom });
  const moveCursor = (to) => cursor.setAttribute("transform", `translate(${to})`);
  svg.onpointermove = ({ offsetX }) => {
    const at = Math.min(Math.max(offsetX, left), right);
    moveCursor(at + 1);
    onPoint(from + ((at - left) / (right - left)) * (to - from));
  };
  svg.onpointerleave = () => {
    moveCursor(0);
    onPoint();
  };
}
