// Which classes are taken for which.

import { h } from "../../common/dom.js";
import { count, percent, sum } from "../../common/format.js";
import { card, corner, empty, hint, named, table } from "../../common/widgets.js";

const MOST_IN_A_PAIR = 10;
const MOST_IN_A_GRID = 30;
const MOST_MISTAKES = 8;

function grid(classes, matrix) {
  // Where the names would not fit above the columns, numbers stand for them.
  const isNumbered = classes.some((label) => String(label).length > Math.max(3, 36 / classes.length));
  const rows = matrix.map((cells, actual) => {
    const size = sum(cells);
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
      h("th", { scope: "row" }, named(classes[actual]), isNumbered && h("span.faint", {}, ` ${actual + 1}`)),
      cells.map(cell),
      h("td.recall", {}, size > 0 && percent(cells[actual] / size)),
    );
  });
  const titles = classes.map((label, index) =>
    h("th", { scope: "col", title: label }, isNumbered ? index + 1 : named(label)),
  );
  const head = h("tr", {}, h("td"), titles, h("th.recall", { scope: "col" }, "Recall"));
  const kind = classes.length <= 5 ? "roomy" : "dense";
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
    [h("span.faint", {}, "→ "), named(classes[predicted])],
    count(amount),
    percent(amount / sum(matrix[actual])),
  ];
  const commonest = mistakes.sort((a, b) => b.amount - a.amount).slice(0, MOST_MISTAKES);
  return [
    h("div.listing", {}, table(["True class", "Taken for", "#Rows", "#Of the class"], commonest.map(cells))),
    hint(`${count(classes.length)} classes are too many for a grid, so these are the commonest mistakes.`),
  ];
}

export function confusionCard(classes, matrix, rows) {
  const draw = classes.length > MOST_IN_A_GRID ? commonestMistakes : grid;
  const element = card("Confusion matrix", corner(hint(rows)), h("div.stack.growing", {}, draw(classes, matrix)));
  element.classList.toggle("wide", classes.length > MOST_IN_A_PAIR);
  return element;
}
