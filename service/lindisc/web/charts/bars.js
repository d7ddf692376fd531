// Named values as bars from zero, and as a grid of tinted cells. Both are text too, so they can be read and searched.

import { h } from "../common/dom.js";
import { number } from "../common/format.js";
import { named } from "../common/widgets.js";
import { extent } from "./axis.js";
import { inPercent, seriesColour } from "./chart.js";

export const [BELOW, ABOVE] = [seriesColour(0), seriesColour(3)];
export const longestFirst = (items) => items.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value));

/** Items are `{name, value}`, and may have a `margin` on either side of the value, a `note` and a `colour`. */
export function bars(description, items) {
  const [low, high] = extent([0, ...items.flatMap(({ value, margin = 0 }) => [value - margin, value + margin])]);
  const shareOf = (value) => (value - low) / (high - low || 1);
  const span = (kind, from, to, color = "") => {
    const [left, right] = extent([from, to].map(shareOf));
    return h(`span.${kind}`, { style: { left: inPercent(left), width: inPercent(right - left), color } });
  };
  const line = ({ name, value, margin, note, colour = value > 0 ? ABOVE : BELOW }) =>
    h(
      "li",
      {},
      h("span.label", {}, named(name), note && h("span.hint", {}, ` ${note}`)),
      h(
        "span.track",
        {},
        span("zero", 0, 0),
        span("length", 0, value, colour),
        margin > 0 && span("whisker", value - margin, value + margin),
      ),
      h("span.value", {}, number(value, 3)),
    );
  return h("ul.bars", { "aria-label": description }, items.map(line));
}

function tint(value, largest, colour = value > 0 ? ABOVE : BELOW) {
  const strength = inPercent((0.6 * Math.abs(value)) / (largest || 1));
  return `color-mix(in srgb, ${colour} ${strength}, transparent)`;
}

/** `values` has a row for each of `rows`, with a number for each of `columns`. Few cells show their numbers. */
export function heatGrid(description, rows, columns, values, colour) {
  const [, largest] = extent(values.flat().map(Math.abs));
  const isRoomy = columns.length <= 7;
  const cell = (value, row, column) => {
    const text = number(Number(value.toFixed(Math.max(0, 1 - Math.floor(Math.log10(largest || 1))))));
    const properties = {
      title: `${row}, ${column}: ${number(value)}`,
      style: { background: tint(value, largest, colour) },
    };
    return h("td", properties, h(isRoomy ? "span" : "span.unseen", {}, text));
  };
  const head = h(
    "tr",
    {},
    h("td"),
    columns.map((name) => h("th", { scope: "col" }, named(name))),
  );
  const body = rows.map((row, index) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, named(row)),
      values[index].map((value, at) => cell(value, row, columns[at])),
    ),
  );
  const isUpright = columns.some((name) => String(name).length > 1) && columns.join(" ").length > 36;
  const kind = `table.heat${isUpright ? ".upright" : ""}`;
  return h("div.scroll", {}, h(kind, { "aria-label": description }, h("thead", {}, head), h("tbody", {}, body)));
}
