// A model's weights on one scale, so that a column in grams and one in tonnes can be compared.

import { fill, h } from "../common/dom.js";
import { count, number, shortened } from "../common/format.js";
import { paged } from "../common/paged.js";
import { card, hint, named, select, table } from "../common/widgets.js";
import { longestFirst, signedBars } from "./bars.js";

const MOST_BARS = 15;

/**
 * One discriminant's features as `{name, column, weight, value}`. The squares of a column's values add up to the
 * variance of what that column adds to the score.
 */
export function scaledWeights({ columns, feature_names: names }, weights) {
  let start = 0;
  return columns.flatMap((column) => {
    const first = start;
    start += column.levels?.length ?? 1;
    const own = weights.slice(first, start);
    // Adding one number to every level's weight changes nothing but the bias, so only their differences count.
    const average = column.levels ? own.reduce((sum, weight, level) => sum + weight * column.shares[level], 0) : 0;
    const spread = (level) => (column.levels ? Math.sqrt(column.shares[level]) : (column.deviation ?? 1));
    return own.map((weight, level) => ({
      name: names[first + level],
      column,
      weight,
      value: (weight - average) * spread(level),
    }));
  });
}

/** Of two classes, the index of the one that scores below zero, and of the one that scores above. */
export function sides({ classes, positive_class: positive }) {
  return classes[0] === positive ? [1, 0] : [0, 1];
}

export function weightsCard(model) {
  const { classes, weights, bias, columns } = model;
  const [bars, numbers] = [signedBars("The largest weights"), h("div")];
  const isScaled = columns.every(({ levels, deviation }) => levels || typeof deviation === "number");
  const cells = ({ name, weight, value }) => [named(name), number(value), number(weight)];

  function show(index) {
    const features = longestFirst(scaledWeights(model, weights[index]));
    const shown = features
      .slice(0, MOST_BARS)
      .map((feature) => ({ ...feature, note: `weight ${number(feature.weight)}` }));
    const series = classes.length === 2 ? sides(model) : [1, 0];
    const names =
      classes.length === 2
        ? series.map((side) => `towards ${classes[side]}`)
        : ["against", "towards"].map((word) => `${word} ${classes[index]}`);
    bars.show({
      items: shown,
      sides: names,
      series,
      axisTitle: isScaled ? "change in score per standard deviation" : "weight",
    });
    const list = paged(features, MOST_BARS, "feature", (page) =>
      table(["Feature", "#On one scale", "#In your units"], page.map(cells)),
    );
    fill(numbers, list, hint(`The bias is ${number(bias[index])}.`));
  }

  const width = weights[0].length;
  const summary =
    width > MOST_BARS
      ? `These are the ${MOST_BARS} largest. See all ${count(width)} as numbers`
      : "See them as numbers";
  const choices = classes.map((label, index) => [index, shortened(String(label), 40)]);
  const chooser =
    classes.length > 2 &&
    select(choices, { "aria-label": "Class of the weights", onchange: () => show(chooser.value) });
  show(0);
  return card(
    "Weights",
    chooser && h("div.corner", {}, chooser),
    bars,
    h("details", {}, h("summary", {}, summary), numbers),
  );
}
