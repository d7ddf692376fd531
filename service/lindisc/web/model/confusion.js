// Which classes are taken for which.

import { fill, h } from "../common/dom.js";
import { count, percent } from "../common/format.js";
import { card, empty, hint, named, select, table } from "../common/widgets.js";

const MOST_IN_A_PAIR = 10;
const MOST_IN_A_GRID = 30;
const MOST_MISTAKES = 8;

const total = (cells) => cells.reduce((sum, cell) => sum + cell, 0);

function grid(classes, matrix) {
  const rows = matrix.map((cells, actual) => {
    const size = total(cells);
    const cell = (amount, predicted) => {
      const share = size && amount / size;
      const title = `${classes[actual]} taken for ${classes[predicted]}: ${count(amount)} (${percent(share)})`;
      // The root keeps rare mistakes visible.
      const properties = { title, style: { "--share": Math.sqrt(share) } };
      return h(`td.${!amount ? "none" : actual === predicted ? "right" : "wrong"}`, properties, count(amount));
    };
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, named(classes[actual])),
      cells.map(cell),
      h("td.recall", {}, size > 0 && percent(cells[actual] / size)),
    );
  });
  const titles = classes.map((label) => h("th", { scope: "col" }, named(label)));
  const head = h("tr", {}, h("td"), titles, h("th.recall", { scope: "col" }, "Recall"));
  const hasLongNames = classes.some((label) => String(label).length > 3);
  const kind = classes.length <= 5 ? "roomy" : hasLongNames ? "dense.upright" : "dense";
  return [
    h("div.scroll", {}, h(`table.confusion.${kind}`, {}, h("thead", {}, head), h("tbody", {}, rows))),
    hint("A row for each true class, a column for each predicted class."),
  ];
}

function commonestMistakes(classes, matrix) {
  const mistakes = matrix.flatMap((cells, actual) =>
    cells.flatMap((amount, predicted) => (amount && actual !== predicted ? [{ actual, predicted, amount }] : [])),
  );
  if (!mistakes.length) return empty(hint("No class is ever taken for another."));
  const cells = ({ actual, predicted, amount }) => [
    named(classes[actual]),
    named(classes[predicted]),
    count(amount),
    percent(amount / total(matrix[actual])),
  ];
  const commonest = mistakes.sort((a, b) => b.amount - a.amount).slice(0, MOST_MISTAKES);
  return [
    table(["True class", "Taken for", "#Rows", "#Of the class"], commonest.map(cells)),
    hint(`${count(classes.length)} classes are too many for a grid, so these are the commonest mistakes.`),
  ];
}

export function confusionCard({ classes, report, cross_validation: validated }) {
  const body = h("div.stack.growing");
  const draw = classes.length > MOST_IN_A_GRID ? commonestMistakes : grid;
  const show = (source) => fill(body, draw(classes, source.confusion_matrix));
  const choices = [
    ["held-out", "Held-out rows"],
    ["training", "Training rows"],
  ];
  const onchange = ({ target }) => show(target.value === "training" ? report : validated);
  const source = validated
    ? select(choices, { "aria-label": "Rows of the confusion matrix", onchange })
    : hint("Training rows");
  show(validated ?? report);
  const element = card("Confusion matrix", h("div.corner", {}, source), body);
  element.classList.toggle("wide", draw === grid && classes.length > MOST_IN_A_PAIR);
  return element;
}
