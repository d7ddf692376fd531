// Signed bars, the longest first. Weights and a record's contributions are both drawn this way.

import { fill, h } from "../common/dom.js";
import { number, shortened } from "../common/format.js";
import { legend, literal, namedAxis, plot } from "../common/plot.js";
import { colour, seriesColour } from "../common/theme.js";

export const longestFirst = (items) => items.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value));

function figure({ items, series, axisTitle }, width) {
  const positions = items.map((_, index) => index);
  const colours = series.map((index) => colour(seriesColour(index)));
  const hover = ({ name, value, note }) =>
    [shortened(name, 60), number(value), note].filter(Boolean).map(literal).join("<br>");
  const bars = {
    type: "bar",
    orientation: "h",
    x: items.map(({ value }) => value),
    y: positions,
    marker: { color: items.map(({ value }) => colours[Number(value > 0)]) },
    hovertext: items.map(hover),
    hoverinfo: "text",
  };
  const yaxis = {
    ...namedAxis(
      items.map(({ name }) => name),
      positions,
      width,
    ),
    range: [items.length - 0.5, -0.5],
  };
  return {
    data: [bars],
    layout: { yaxis, xaxis: { title: axisTitle }, bargap: 0.3, barcornerradius: 2, hovermode: "y" },
  };
}

/**
 * An element with `show({items, sides, series, axisTitle})`. Items are `{name, value, note}`. `sides` and `series` hold
 * the names and the colour numbers of the bars below and above zero.
 */
export function signedBars(description) {
  let shown = { items: [], series: [] };
  const key = h("div");
  const picture = plot(description, "0", () => figure(shown, picture.clientWidth));
  const show = (content) => {
    shown = content;
    fill(key, legend(shown.sides.map((name, side) => [name, shown.series[side]])));
    picture.style.height = `${50 + 24 * Math.max(shown.items.length, 3)}px`;
    picture.redraw();
  };
  return Object.assign(h("div.stack", {}, key, picture), { show });
}
