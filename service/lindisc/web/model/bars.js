// Signed bars, the longest first. Weights and a record's contributions are both drawn this way.

import { number, shortened } from "../common/format.js";
import { literal, plot } from "../common/plot.js";
import { colour, seriesColour } from "../common/theme.js";

export const longestFirst = (items) => items.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value));

/** `items` are `{name, value, note}`. `series` holds the colour numbers of bars below and above zero. */
export function signedBars(description, items, series, axisTitle) {
  const positions = items.map((_, index) => index);
  const hover = ({ name, value, note }) => [shortened(name, 60), number(value), note].filter(Boolean).map(literal).join("<br>");
  const element = plot(description, `${60 + 24 * Math.max(items.length, 3)}px`, () => {
    const colours = series.map((index) => colour(seriesColour(index)));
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
      tickvals: positions,
      ticktext: items.map(({ name }) => literal(shortened(name, Math.floor(element.clientWidth / 18)))),
      tickfont: { color: colour("--ink") },
      ticklabelstandoff: 6,
      range: [items.length - 0.5, -0.5],
      showgrid: false,
      zeroline: false,
    };
    return { data: [bars], layout: { yaxis, xaxis: { title: axisTitle }, bargap: 0.3, barcornerradius: 2, hovermode: "y" } };
  });
  return element;
}
