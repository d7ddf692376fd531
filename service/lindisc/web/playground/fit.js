// One criterion in the playground: its line in the list, and its model, which follows the points and is never stored.

import { post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { number, plural } from "../common/format.js";
import { latestOnly } from "../common/latest.js";

// Lines differ in their dashes as well as their colours. The first three colours of the series mark the classes.
const COLOURS = ["--ink", "--series-3", "--series-4", "--series-5", "--series-6"];
const DASHES = [
  [1000, 0],
  [10, 5],
  [5, 3],
  [14, 4, 3, 4],
  [8, 8],
  [2, 6],
  [20, 6],
];

function penSample({ colour, dashes }) {
  let end = 0;
  const stops = dashes.map(
    (length, index) => `${index % 2 ? "transparent" : `var(${colour})`} ${end}px ${(end += length)}px`,
  );
  return h("span.pen", { style: { background: `repeating-linear-gradient(to right, ${stops})` } });
}

function equation({ weights, bias }) {
  if (weights.length > 1) return null;
  const a = [bias[0], ...weights[0]];
  // Rounding leaves traces such as 3e−13 where a weight is 0.
  const [constant, x, y] = a.map((value) => (Math.abs(value) < 1e-9 * Math.hypot(...a) ? 0 : value));
  const term = (value, name) => `${value < 0 ? "−" : "+"} ${number(Math.abs(value))} ${name}`;
  return `${number(constant)} ${term(x, "x")} ${term(y, "y")}`;
}

/** `onmodel` hears that there is something new to draw. */
export function fitOf({ name, description }, index, scene, signal, onmodel) {
  const pen = { colour: COLOURS[index % COLOURS.length], dashes: DASHES[index % DASHES.length] };
  const [errors, detail] = [h("span.errors"), h("span.hint.detail")];
  const box = h("input", { type: "checkbox", "aria-label": name });
  const element = h(
    "li",
    {},
    h("label", { title: description }, box, penSample(pen), h("span", {}, name), errors, detail),
  );
  const fit = { name, pen, element, box, model: null };
  const classes = () => [...new Set(scene.points.map(({ label }) => label))].sort();
  const isWanted = () => box.checked && classes().length > 1;

  function show(model, error) {
    fit.model = model;
    fill(errors, model && plural(model.report.errors, "error"));
    errors.classList.toggle("none", model?.report.errors === 0);
    fill(detail, error ? h("span.problem", { role: "alert" }, error.message) : model && equation(model));
    onmodel();
  }

  // Each criterion goes at its own pace, so a slow one holds up no other.
  const train = latestOnly(async () => {
    element.ariaBusy = isWanted();
    if (!isWanted()) return;
    const options = classes().length === 2 ? { positive_class: classes()[0] } : {};
    const [samples, labels] = [scene.points.map(({ at }) => at), scene.points.map(({ label }) => label)];
    // A preset replaces the list, and then the answer is about other points.
    const { points } = scene;
    try {
      const model = await post(`train/${name}`, { samples, labels, options, store: false }, signal);
      show(isWanted() && points === scene.points ? model : null);
    } catch (error) {
      show(null, error);
    }
    element.ariaBusy = false;
  });

  fit.update = () => {
    if (!isWanted()) show(null);
    train();
  };
  fit.forget = () => show(null);
  box.onchange = fit.update;
  return fit;
}
