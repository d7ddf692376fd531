// The plots of a training: its scores by class, its objective, and the values that tuning tried.

import { fill, h } from "../common/dom.js";
import { count, number, percent, plural, shortened } from "../common/format.js";
import { legend, literal, namedAxis, plot } from "../common/plot.js";
import { colour, seriesColour } from "../common/theme.js";
import { card, empty, hint, named, select } from "../common/widgets.js";
import { sides } from "./weights.js";

const MOST_LANES = 10;
const SCORES = "The training scores of each class";

/** A plot that takes up what its card has to spare. */
const filling = (description, figure, least = 230) =>
  h("div.filling", { style: { "min-height": `${least}px` } }, plot(description, "100%", figure));
const scoreAxis = (title) => ({ title, showgrid: false, zerolinewidth: 1.5, zerolinecolor: colour("--ink") });
const spansDecades = (values) => Math.min(...values) > 0 && Math.max(...values) > 100 * Math.min(...values);
const scaleOf = (values) => (spansDecades(values) ? { type: "log", nticks: 6 } : {});

/** Two classes on one axis. */
function overlaid(edges, curves) {
  const trace = ({ name, shares }, series) => ({
    x: [edges[0], ...edges],
    y: [0, ...shares, 0],
    mode: "lines",
    line: { shape: "hv", width: 2, color: colour(seriesColour(series)) },
    fill: "tozeroy",
    fillcolor: colour(seriesColour(series), 0.25),
    hovertext: ["", ...shares.map((share) => `${literal(shortened(name, 40))}: ${percent(share)}`), ""],
    hoverinfo: "text",
  });
  const yaxis = () => ({ title: "share of the class", tickformat: ".1~%", rangemode: "tozero", zeroline: false });
  const figure = () => ({
    data: curves.map(trace),
    layout: { hovermode: "x", xaxis: scoreAxis("score"), yaxis: yaxis() },
  });
  return [legend(curves.map(({ name }, series) => [name, series])), filling(SCORES, figure)];
}

/** Each class in a lane of its own, in the colours of the confusion matrix. */
function lanes(edges, curves) {
  const middles = edges.slice(1).map((edge, bin) => (edge + edges[bin]) / 2);
  const floors = curves.map((_, index) => -index);
  const figure = () => {
    const [right, wrong] = [0, 3].map((series) => colour(seriesColour(series)));
    const trace = ({ name, shares }, index) => ({
      type: "bar",
      x: middles,
      y: shares.map((share) => (0.85 * share) / Math.max(...shares, Number.MIN_VALUE)),
      base: floors[index],
      marker: { color: middles.map((middle) => (middle > 0 ? right : wrong)) },
      hovertext: shares.map((share) => `${literal(shortened(name, 40))}: ${percent(share)}`),
      hoverinfo: "text",
    });
    const names = namedAxis(
      curves.map(({ name }) => name),
      floors,
      element.clientWidth,
    );
    const yaxis = {
      ...names,
      showgrid: true,
      gridcolor: colour("--border"),
      ticklabelshift: -8,
      range: [floors.at(-1) - 0.05, 0.9],
    };
    const xaxis = scoreAxis("lead of the true class over the next best");
    return { data: curves.map(trace), layout: { xaxis, yaxis, barmode: "overlay", bargap: 0.12 } };
  };
  const element = filling(SCORES, figure, Math.max(230, 60 + 30 * curves.length));
  return element;
}

export function scoresCard(model) {
  const { edges, shares } = model.report.score_histogram;
  const curves = model.classes.map((label, index) => ({ name: String(label), shares: shares[index] }));
  if (curves.length === 2) {
    const positive = named(model.classes[sides(model)[1]]);
    return card(
      "Scores by class",
      overlaid(edges, curves),
      hint("A score above 0 means ", positive, ". The less the classes overlap, the better."),
    );
  }
  const body = h("div.stack.growing");
  const size = Math.ceil(curves.length / Math.ceil(curves.length / MOST_LANES));
  const groups = Array.from({ length: Math.ceil(curves.length / size) }, (_, index) =>
    curves.slice(index * size, (index + 1) * size),
  );
  const show = (index) => fill(body, lanes(edges, groups[index]));
  const choices = groups.map(({ length }, index) => [index, `Classes ${index * size + 1}–${index * size + length}`]);
  const chooser = select(choices, { "aria-label": "Classes of the scores", onchange: () => show(chooser.value) });
  show(0);
  const key = legend([
    ["misclassified", 3],
    ["classified rightly", 0],
  ]);
  return card("Scores by class", groups.length > 1 && h("div.corner", {}, chooser), key, body);
}

function line(x, y, hover) {
  const color = colour("--series-0");
  const hovertext = x.map((value, index) => hover(value, y[index]));
  return {
    x,
    y,
    mode: x.length > 30 ? "lines" : "lines+markers",
    line: { color, width: 2 },
    hovertext,
    hoverinfo: "text",
  };
}

export function objectiveCard({ report }) {
  const {
    history,
    history_iterations: iterations,
    solver,
    objective,
    stop_reason: reason,
    lower_bound: bound,
  } = report;
  const proof =
    typeof bound === "number" &&
    ` It is proved to be at least ${number(bound)}, for weights up to ${number(report.weight_bound)}.`;
  const ending = hint(
    `It ended at ${number(objective)} after ${plural(report.iterations, "iteration")}. Stop reason: `,
    h("code", {}, reason),
    ".",
    proof,
  );
  if (history.length < 2) {
    const single = empty(
      h("strong.large", {}, number(objective)),
      hint(h("code", {}, solver), " got there in one step, so there is no curve to draw.", proof),
    );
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
      {
        x: [best],
        y: [losses[best]],
        mode: "markers",
        marker: { size: 13, symbol: "diamond", color: colour("--series-1") },
        hoverinfo: "skip",
      },
    ],
    layout: {
      hovermode: "x",
      xaxis: {
        title: literal(option),
        tickvals: ticks,
        ticktext: ticks.map((step) => number(values[step])),
        showgrid: false,
        zeroline: false,
      },
      yaxis: { title: literal(loss), zeroline: false },
    },
  });
  return card(
    "Tuning",
    filling(`The validation loss by ${option}`, figure),
    hint(`${option} = ${number(chosen)} did best (${method}).`),
  );
}
