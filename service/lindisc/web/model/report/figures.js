// The figures that lead a report. Those of held-out rows come first, beside the baseline.

import { h } from "../../common/dom.js";
import { number, percent, plural } from "../../common/format.js";
import { hint } from "../../common/widgets.js";

const tile = (title, value, note) =>
  h("div.tile", {}, h("dt", {}, title), h("dd", {}, h("strong", {}, value), hint(note)));
const baselineTile = (share) =>
  typeof share === "number" && tile("Baseline", percent(share), "always the commonest class");

/** The metrics beside accuracy: the field, the title, how to write it, and whether more is better. */
export const METRICS = [
  ["balanced_accuracy", "Balanced accuracy", percent, true],
  ["log_loss", "Log loss", number, false],
  ["roc_auc", "ROC AUC", number, true],
  ["cost", "Cost of a row", number, false],
];

export function evaluationTiles(evaluation, title) {
  const metric = ([key, name, format, isMoreBetter]) =>
    typeof evaluation[key] === "number" &&
    tile(name, format(evaluation[key]), `${isMoreBetter ? "higher" : "lower"} is better`);
  const accuracy = tile(title, percent(evaluation.accuracy), `on ${plural(evaluation.samples, "row")}`);
  return h("dl.tiles", {}, accuracy, baselineTile(evaluation.baseline_accuracy), METRICS.map(metric));
}

/** For a model that was not measured on held-out rows. */
export function trainingTiles({ parent, report: { errors, baseline_errors: baseline, samples } }) {
  const [title, caveat] = parent
    ? ["Accuracy on the update's rows", "they alone are counted"]
    : ["Training accuracy", "new rows may do worse"];
  return h(
    "dl.tiles",
    {},
    tile(title, percent(1 - errors / samples), `${plural(errors, "error")} in ${plural(samples, "row")}; ${caveat}`),
    baseline !== null && baselineTile(1 - baseline / samples),
  );
}
