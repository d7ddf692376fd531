// A chart on two axes. All is placed by shares of its area, so it follows its size, the theme and the printer unaided.

import { fill, h, svg } from "../common/dom.js";
import { named } from "../common/widgets.js";

export const SERIES = 8;
export const seriesColour = (index) => `var(--series-${index % SERIES})`;
export const inPercent = (share) => `${(100 * share).toFixed(3)}%`;

// A mark is a function that makes its element, given one that writes a point [x, y] in the drawing's coordinates.
function path(kind, runs, colour, ending = "") {
  return (place) => {
    const d = runs.map((points) => `M${points.map(place).join("L")}${ending}`).join("");
    const element = svg(`path.${kind}`, { d });
    element.style.color = colour;
    return element;
  };
}

export const lines = (runs, colour, kind = "line") => path(kind, runs, colour);
export const areas = (polygons, colour, kind = "area") => path(kind, polygons, colour, "Z");
export const dots = (points, colour, kind = "dots") =>
  path(
    kind,
    points.map((point) => [point]),
    colour,
    "h0",
  );

/** The outline of a histogram. */
export const steps = (edges, heights, floor = 0) => [
  [edges[0], floor],
  ...heights.flatMap((height, bin) => [edges[bin], edges[bin + 1]].map((edge) => [edge, height])),
  [edges.at(-1), floor],
];

export const zip = (xs, ys) => xs.map((x, index) => [x, ys[index]]);

/** The index of the value that is nearest to `wanted`. */
export function nearest(values, wanted) {
  const distance = (index) => Math.abs(values[index] - wanted);
  return values.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0);
}

/** `readout` gives the text to show for the x under the pointer. The element has `area`, and `draw(marks)`. */
export function chart(description, x, y, marks, readout) {
  const place = ([across, up]) => `${(1e3 * x.shareOf(across)).toFixed(2)},${(1e3 - 1e3 * y.shareOf(up)).toFixed(2)}`;
  const ticks = (axis, side) =>
    axis.ticks.map(([value, text]) =>
      h(
        `span.tick${value === 0 ? ".zero" : ""}`,
        { style: { [side]: inPercent(axis.shareOf(value)) } },
        h("span", {}, text),
      ),
    );
  const drawing = svg("svg", { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", role: "img" });
  const [pointer, said] = [h("div.pointer"), h("span.readout")];
  const rulers = [
    h("div.across", { ariaHidden: true }, ticks(x, "left")),
    h("div.up", { ariaHidden: true }, ticks(y, "bottom")),
  ];
  const area = h("div.area", {}, rulers, drawing, readout && [pointer, said]);
  const style = { "--tick-width": `${Math.max(0, ...y.ticks.map(([, text]) => text.length))}ch` };
  const element = h(
    "div.chart",
    { style },
    y.title && h("p.hint", {}, y.title),
    area,
    x.title && h("p.hint.across", {}, x.title),
  );

  drawing.ariaLabel = description;
  if (readout) {
    area.onpointermove = area.onpointerdown = ({ clientX }) => {
      const { left, width } = area.getBoundingClientRect();
      const share = Math.min(1, Math.max(0, (clientX - left) / width));
      area.style.setProperty("--at", inPercent(share));
      fill(said, readout(x.valueAt(share)));
    };
  }
  element.area = area;
  element.draw = (shown) =>
    fill(
      drawing,
      shown
        .flat()
        .filter(Boolean)
        .map((mark) => mark(place)),
    );
  element.draw(marks);
  return element;
}

export const swatch = (colour) => h("span.swatch", { style: { color: colour } });

/** `entries` are pairs of a name and its colour. */
export function legend(entries) {
  return h(
    "ul.legend",
    {},
    entries.map(([name, colour]) => h("li", {}, swatch(colour), named(name))),
  );
}
