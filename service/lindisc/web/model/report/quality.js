// What an evaluation shows: which classes are confused, whether probabilities are true, and what a threshold would do.

import { shareAxis } from "../../charts/axis.js";
import { chart, dots, lines, nearest } from "../../charts/chart.js";
import { onlyOnce, post } from "../../common/api.js";
import { fill, h } from "../../common/dom.js";
import { count, percent, plural } from "../../common/format.js";
import { numberInput } from "../../common/inputs.js";
import { paged } from "../../common/paged.js";
import { task } from "../../common/task.js";
import { button, card, corner, field, fold, form, hint, named, row } from "../../common/widgets.js";
import { className } from "../facts.js";
import { confusionCard } from "./confusion.js";

const COLOUR = "var(--accent)";

/** Wilson's interval of two standard errors about the observed share, as the two ends of an upright line. */
function chanceRange({ predicted, observed, samples }) {
  const reach = 2 * Math.sqrt(samples * observed * (1 - observed) + 1);
  return [-reach, reach].map((offset) => [predicted, (samples * observed + 2 + offset) / (samples + 4)]);
}

function calibrationCard(model, bins, rows) {
  const points = bins.map(({ predicted, observed }) => [predicted, observed]);
  const readout = (place) => {
    const { predicted, observed, samples } =
      bins[
        nearest(
          points.map(([x]) => x),
          place,
        )
      ];
    return `${percent(predicted)} predicted, ${percent(observed)} observed in ${plural(samples, "row")}`;
  };
  const subject = model.classes.length === 2 ? className(model, model.positive_class) : "the likeliest class";
  const marks = [
    lines(
      [
        [
          [0, 0],
          [1, 1],
        ],
      ],
      "var(--muted)",
      "guide",
    ),
    lines(bins.map(chanceRange), COLOUR),
    dots(points, COLOUR),
  ];
  return card(
    "Calibration",
    corner(hint(rows)),
    chart(
      "Predicted against observed",
      shareAxis(`probability of ${subject}`),
      shareAxis("how often it was so"),
      marks,
      readout,
    ),
    hint("On the diagonal, the probabilities can be taken at their word. Each line spans what chance allows."),
  );
}

/** A task that makes a model with the same weights and another rule, and goes to it. */
function ruleSaver(view, model) {
  const status = task(view);
  status.save = (rule) => {
    const headers = onlyOnce();
    status.change("Saving the rule", async (options) => {
      const { id } = await post(`models/${model.id}/decision`, rule, { ...options, headers });
      view.go(`#/models/${id}`);
    });
  };
  return status;
}

function thresholdCard(view, model, { thresholds, samples, average_precision: area }, rows) {
  const values = thresholds.map(({ threshold }) => threshold);
  const pointOf = ({ recall, precision }) => [recall, precision];
  const curve = lines([thresholds.filter(({ flagged }) => flagged > 0).map(pointOf)], COLOUR);
  const picture = chart("Precision against recall", shareAxis("recall"), shareAxis("precision"), []);
  const [said, status] = [h("p", { role: "status" }), ruleSaver(view, model)];
  const start = nearest(values, view.recall("threshold", model.options.threshold ?? 0.5));
  const slider = h("input", { type: "range", max: values.length - 1, "aria-label": "Threshold", oninput: show });
  slider.value = start;
  slider.onchange = () => view.remember({ threshold: values[slider.value] });

  function show() {
    const chosen = thresholds[slider.value];
    const { threshold, flagged, precision, recall } = chosen;
    const strong = (share) => h("strong", {}, percent(share));
    slider.ariaValueText = percent(threshold);
    picture.draw([curve, flagged > 0 && dots([pointOf(chosen)], "var(--series-3)", "dots.chosen")]);
    fill(
      said,
      [
        "A threshold of ",
        strong(threshold),
        " flags ",
        strong(flagged),
        ` of the ${count(samples)} rows as `,
        named(className(model, model.positive_class)),
        ". ",
      ],
      flagged > 0 && ["That finds ", strong(recall), " of them, and ", strong(precision), " of the flags are right."],
    );
  }

  show();
  const saving = h(
    "div.joined.not-printed",
    {},
    slider,
    button("Save as a new model", () => status.save({ threshold: values[slider.value] })),
  );
  return card(
    "Threshold",
    corner(hint(rows)),
    picture,
    said,
    saving,
    status,
    area !== null && hint(`Average precision is ${percent(area)}.`),
  );
}

export function costsFold(view, model) {
  const costs = new Map(Object.entries(model.options.costs ?? {}));
  const status = ruleSaver(view, model);
  const costField = ({ name }) =>
    field(
      named(name),
      numberInput(costs.get(name), 1, (cost) => costs.set(name, cost)),
    );
  const items = model.classes.map((label) => ({ name: String(label) }));
  const entries = form(
    () => status.save({ costs: Object.fromEntries(costs) }),
    hint("Say what it costs to miss each class. The label becomes the class of greatest probability × cost."),
    paged(view, { items, noun: "class", size: 12, render: (page) => h("div.fields", {}, page.map(costField)) }),
    row(h("button.plain", {}, "Save these costs as a new model")),
    status,
  );
  return h("div.card.not-printed", {}, fold("Some mistakes cost more than others", entries));
}

/** `rows` says which rows were measured. */
export function evaluationCards(view, model, evaluation, rows) {
  const { classes, confusion_matrix: matrix, calibration, thresholds } = evaluation;
  return [
    thresholds?.length > 0 && thresholdCard(view, model, evaluation, rows),
    calibration?.length > 0 && calibrationCard(model, calibration, rows),
    confusionCard(classes, matrix, rows),
  ];
}
