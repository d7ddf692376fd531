// How a training went: its scores by class, its objective, what was tried, and its options.

import { decadeAxis, extent, linearAxis, shareAxis } from "../../charts/axis.js";
import { areas, chart, dots, legend, lines, nearest, steps, zip } from "../../charts/chart.js";
import { ABOVE, BELOW } from "../../charts/bars.js";
import { h } from "../../common/dom.js";
import { count, duration, number, percent, plural, shortened, sum } from "../../common/format.js";
import { titleOf } from "../../common/messages.js";
import { card, chip, corner, hint, named, row, table } from "../../common/widgets.js";
import { sides } from "../facts.js";

const COLOUR = "var(--accent)";
const MOST_LANES = 30;
const SCORES = "The training scores of each class";

/** Two classes on one axis. */
function overlaid(model, { edges, shares }) {
  const curves = sides(model).map((side, index) => ({
    name: model.classes[side],
    colour: [BELOW, ABOVE][index],
    heights: shares[side],
  }));
  const marks = curves.flatMap(({ colour, heights }) =>
    [areas, lines].map((mark) => mark([steps(edges, heights)], colour)),
  );
  const readout = (score) => {
    const bin = Math.max(
      0,
      edges.slice(0, -1).findLastIndex((edge) => edge <= score),
    );
    return curves.map(({ name, heights }) => `${name}: ${percent(heights[bin])}`).join(", ");
  };
  const y = shareAxis("share of the class", 1.05 * extent(shares.flat())[1]);
  return [
    legend(curves.map(({ name, colour }) => [name, colour])),
    chart(SCORES, linearAxis("score", edges), y, marks, readout),
    hint("The less the classes overlap, the better."),
  ];
}

/** Each class in a lane of its own. Of very many, those with the most errors. */
function lanes({ classes }, { edges, shares }) {
  const x = linearAxis("lead of the true class over the next best", edges);
  const isWrong = (bin) => edges[bin] + edges[bin + 1] < 0;
  const wrongShare = (index) => sum(shares[index].filter((_, bin) => isWrong(bin)));
  const shown = [...classes.keys()].sort((a, b) => wrongShare(b) - wrongShare(a)).slice(0, MOST_LANES);
  const outline = (index, lane, wrong) => {
    const tallest = extent(shares[index])[1] || 1;
    return steps(
      edges,
      shares[index].map((share, bin) => (isWrong(bin) === wrong ? (0.85 * share) / tallest : 0) - lane),
      -lane,
    );
  };
  const ticks = shown.map((index, lane) => [0.01 - lane, shortened(String(classes[index]), 16)]);
  const marks = [true, false].map((wrong) =>
    areas(
      shown.map((index, lane) => outline(index, lane, wrong)),
      wrong ? ABOVE : BELOW,
      "area.solid",
    ),
  );
  const picture = chart(SCORES, x, linearAxis("", [1 - shown.length, 1], { ticks }), marks);
  picture.area.style.minHeight = `${Math.max(170, 20 * shown.length)}px`;
  return [
    legend([
      ["misclassified", ABOVE],
      ["classified rightly", BELOW],
    ]),
    picture,
    shown.length < classes.length && hint(`The ${shown.length} classes with the most errors.`),
  ];
}

export function scoresCard(model) {
  const draw = model.classes.length === 2 ? overlaid : lanes;
  return card("Scores by class", corner(hint("Training rows")), draw(model, model.report.score_histogram));
}

export function objectiveCard({ history, history_iterations: iterations }) {
  const points = zip(iterations, history);
  const hasMoved = history.some((objective) => Math.abs(objective - history[0]) > 1e-6 * Math.abs(objective));
  const readout = (place) => {
    const [iteration, objective] = points[nearest(iterations, place)];
    return `iteration ${count(iteration)}: ${number(objective)}`;
  };
  const axes = [linearAxis("iteration", iterations, { step: 1 }), decadeAxis("objective", history)];
  const marks = [lines([points], COLOUR), points.length <= 30 && dots(points, COLOUR)];
  return hasMoved && card("Objective by iteration", chart("The objective by iteration", ...axes, marks, readout));
}

export function tuningCard({ option, method, loss, values, losses, chosen }) {
  // Values that span decades may include 0, for which a logarithmic axis has no place. So they are evenly spaced.
  const places = [...values.keys()];
  const ticks = places
    .filter((place) => place % Math.ceil(places.length / 4) === 0)
    .map((place) => [place, number(values[place])]);
  const points = zip(places, losses);
  const readout = (place) => `${number(values[Math.round(place)])}: ${number(losses[Math.round(place)])}`;
  const axes = [
    linearAxis(titleOf(option), places, { ticks }),
    linearAxis(titleOf(loss).toLowerCase(), losses, { padding: 0.05 }),
  ];
  const marks = [
    lines([points], COLOUR),
    dots(points, COLOUR),
    dots([points[values.indexOf(chosen)]], ABOVE, "dots.chosen"),
  ];
  return card(
    "Tuning",
    chart("The validation loss of each value", ...axes, marks, values.length > 1 && readout),
    hint(`${titleOf(option)} = ${number(chosen)} did best (${method}).`),
  );
}

export function selectionCard(candidates) {
  const cells = ({ name, terms, log_loss: loss, chosen }) => [
    row(name, chosen && chip("chosen", "good")),
    count(terms),
    typeof loss === "number" && number(loss),
  ];
  return card("What was tried", table(["Model", "#Terms", "#Log loss"], candidates.map(cells)));
}

const optionText = (value) =>
  ({ true: "yes", false: "no" })[value] ?? (typeof value === "string" ? value : JSON.stringify(value));

/** The options that are set, as pairs of a title and a text. */
export function optionsOf({ options }) {
  return Object.entries(options)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => [titleOf(name), typeof value === "number" ? number(value) : optionText(value)]);
}

function reportFacts({ parent, report }) {
  const { solver, iterations, seconds, converged, stop_reason: reason, objective, separable, errors, samples } = report;
  return [
    [parent ? "Errors in the update's rows" : "Training errors", `${count(errors)} of ${count(samples)}`],
    ["Run", `${solver}, ${plural(iterations, "iteration")}, ${duration(seconds)}`],
    ["End", `${converged ? "converged" : "not converged"} (${reason.replaceAll("_", " ")})`],
    ["Objective", number(objective)],
    separable !== null && ["Separable", optionText(separable)],
    report.lower_bound !== null && [
      "Proved least objective",
      `${number(report.lower_bound)}, for weights up to ${number(report.weight_bound)}`,
    ],
  ];
}

export function detailsCard(model) {
  const facts = [...(model.report ? reportFacts(model) : []), ...optionsOf(model)].filter(Boolean);
  const line = ([title, text]) => h("div", {}, h("dt", {}, title), h("dd", {}, named(text)));
  return card(
    "How it was trained",
    h("dl.facts", {}, facts.map(line)),
    model.digest && hint("SHA-256 of the file: ", h("code.digest", {}, model.digest)),
  );
}
