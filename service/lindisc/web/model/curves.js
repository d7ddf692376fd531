// The plots of a training: its scores by class, its objective, and the values that tuning tried.

import { fill, h } from "../common/dom.js";
import { count, number, percent, plural, shortened } from "../common/format.js";
import { legend, literal, plot } from "../common/plot.js";
import { colour, seriesColour } from "../common/theme.js";
import { card, empty, hint, named, select } from "../common/widgets.js";
import { sides } from "./weights.js";

const DASHES = ["solid", "dash", "dot"];
const MOST_CURVES = 5;

/** A plot that takes up what its card has to spare. */
const filling = (description, figure) => h("div.filling", {}, plot(description, "100%", figure));
const spansDecades = (values) => Math.min(...values) > 0 && Math.max(...values) > 100 * Math.min(...values);
const scaleOf = (values) => (spansDecades(values) ? { type: "log", nticks: 6 } : {});

function histogram({ edges }, curves, title) {
  const trace = ({ name, shares }, series) => ({
    x: [edges[0], ...edges],
    y: [0, ...shares, 0],
    mode: "lines",
    line: { shape: "hv", width: 2, color: colour(seriesColour(series)), dash: DASHES[curves.length > 2 ? series % 3 : 0] },
    fill: "tozeroy",
    fillcolor: colour(seriesColour(series), curves.length > 3 ? 0.08 : 0.22),
    hovertext: ["", ...shares.map((share) => `${literal(shortened(name, 40))}: ${percent(share)}`), ""],
    hoverinfo: "text",
  });
  const figure = () => ({
    data: curves.map(trace),
    layout: {
      hovermode: "x",
      xaxis: { title, showgrid: false, zerolinewidth: 1.5, zerolinecolor: colour("--ink") },
      yaxis: { title: "share of the class", tickformat: "~%", rangemode: "tozero", zeroline: false },
    },
  });
  return [legend(curves.map(({ name }, series) => [name, series])), filling("The training scores of each class", figure)];
}

export function scoresCard(model) {
  const { score_histogram: bins, confusion_matrix: matrix, samples } = model.report;
  const curves = model.classes.map((label, index) => ({ name: String(label), shares: bins.shares[index] }));
  if (curves.length === 2) {
    const positive = named(model.classes[sides(model)[1]]);
    return card("Scores by class", histogram(bins, curves, "score"), hint("A score above 0 means ", positive, ". The less the classes overlap, the better."));
  }
  const title = "lead of the true class over the next best";
  const note = hint("Rows to the left of 0 are misclassified.");
  if (curves.length <= MOST_CURVES) return card("Scores by class", histogram(bins, curves, title), note);

  const sizes = matrix.map((cells) => cells.reduce((sum, cell) => sum + cell) / samples);
  const shares = bins.shares[0].map((_, bin) => curves.reduce((sum, curve, index) => sum + curve.shares[bin] * sizes[index], 0));
  const body = h("div.stack.growing");
  const show = (index) => fill(body, histogram(bins, [curves[index], { name: "all classes", shares }], title));
  const choices = curves.map(({ name }, index) => [index, shortened(name, 40)]);
  const chooser = select(choices, { "aria-label": "Class of the scores", onchange: () => show(chooser.value) });
  show(0);
  return card("Scores by class", h("div.corner", {}, chooser), body, note);
}

function line(x, y, hover) {
  const color = colour("--series-0");
  const hovertext = x.map((value, index) => hover(value, y[index]));
  return { x, y, mode: x.length > 30 ? "lines" : "lines+markers", line: { color, width: 2 }, hovertext, hoverinfo: "text" };
}

export function objectiveCard({ report }) {
  const { history, history_iterations: iterations, solver, objective, stop_reason: reason, lower_bound: bound } = report;
  const proof = typeof bound === "number" && ` It is proved to be at least ${number(bound)}, for weights up to ${number(report.weight_bound)}.`;
  const ending = hint(`It ended at ${number(objective)} after ${plural(report.iterations, "iteration")} (${reason.replaceAll("_", " ")}).`, proof);
  if (history.length < 2) {
    const single = empty(h("strong.large", {}, number(objective)), hint(h("code", {}, solver), " got there in one step, so there is no curve to draw.", proof));
    return card("Objective by iteration", single);
  }
  const figure = () => ({
    data: [line(iterations, history, (x, y) => `iteration ${count(x)}: ${number(y)}`)],
    layout: {
      hovermode: "x",
      xaxis: { title: "iteration", showgrid: false, zeroline: false, dtick: iterations.at(-1) < 8 ? 1 : undefined },
      yaxis: { title: "objective", zeroline: false, ...scaleOf(history) },
    },
  });
  return card("Objective by iteration", filling("The objective by iteration", figure), ending);
}

export function tuningCard({ option, method, loss, values, losses, chosen }) {
  // Values that span decades may include 0, for which a logarithmic axis has no place. So they are evenly spaced.
  const steps = values.map((_, index) => index);
  const ticks = steps.filter((step) => step % Math.ceil(steps.length / 5) === 0);
  const best = values.indexOf(chosen);
  const figure = () => ({
    data: [
      line(steps, losses, (step, y) => `${literal(option)} ${number(values[step])}: ${number(y)}`),
      { x: [best], y: [losses[best]], mode: "markers", marker: { size: 13, symbol: "diamond", color: colour("--series-1") }, hoverinfo: "skip" },
    ],
    layout: {
      hovermode: "x",
      xaxis: { title: literal(option), tickvals: ticks, ticktext: ticks.map((step) => number(values[step])), showgrid: false, zeroline: false },
      yaxis: { title: literal(loss), zeroline: false },
    },
  });
  return card("Tuning", filling(`The validation loss by ${option}`, figure), hint(`${option} = ${number(chosen)} did best (${method}).`));
}
