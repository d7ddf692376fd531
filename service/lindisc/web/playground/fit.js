// One criterion in the playground: its result in the list, and its model, which follows the points and is never stored.

import { post } from "../common/api.js";
import { fill, h, svg } from "../common/dom.js";
import { number, plural } from "../common/format.js";
import { latestOnly } from "../common/latest.js";
import { inOwnWords } from "../common/messages.js";
import { task } from "../common/task.js";
import { hint } from "../common/widgets.js";
import { regions } from "./regions.js";
import { scorer } from "./scorer.js";

// Lines differ in their dashes as well as their colours, none of which is that of a class.
const PENS = 9;
const DASHES = ["long", "solid", "dashed", "dotted"];
const CELLS_IF_BENT = 48;

/** aᵀy for each discriminant. Only ratios place a boundary, so weights too large to read are scaled. */
function equations({ weights, bias, classes }) {
  const rows = weights.map((row, index) => [bias[index], ...row]);
  const largest = Math.max(...rows.flat().map(Math.abs));
  const scale = largest < 1e4 ? 1 : largest;
  // Rounding and a solver's tolerance leave traces such as 3e−8 where a weight is 0.
  const tidy = (value) => (Math.abs(value) < 1e-5 * Math.max(largest, 1) ? 0 : value / scale);
  const term = (value, name) => `${value < 0 ? "−" : "+"} ${number(Math.abs(value))} ${name}`;
  return rows.map((row, index) => {
    const [constant, x, y] = row.map(tidy);
    const lead = [rows.length > 1 && `${classes[index]}:`, scale > 1 && "∝"].filter(Boolean);
    return [...lead, number(constant), term(x, "x"), term(y, "y")].join(" ");
  });
}

function requestFor({ points, features }) {
  const classes = [...new Set(points.map(({ label }) => label))].sort();
  if (classes.length < 2) return null;
  return {
    samples: points.map(({ at }) => at),
    labels: points.map(({ label }) => label),
    feature_names: ["x", "y"],
    encode: features.has("curves") ? { x: "curve", y: "curve" } : undefined,
    pairs: features.has("pair") ? [["x", "y"]] : undefined,
    options: classes.length === 2 ? { positive_class: classes[0] } : {},
    store: false,
    terms: true,
  };
}

/** `ondrawing` hears that `drawing`, which holds the areas and the borders, has changed. */
export function fitOf(view, { name, description }, index, scene, ondrawing) {
  const pen = { colour: `var(--pen-${index % PENS})`, dashes: DASHES[index % DASHES.length] };
  const sample = svg("svg.pen", { viewBox: "0 0 36 4" }, svg(`path.border.${pen.dashes}`, { d: "M0,2H36" }));
  const [errors, details, status] = [h("span.errors"), h("div.answer"), task(view)];
  const fit = {
    name,
    description: inOwnWords(description),
    title: [sample, h("span", {}, name), errors],
    result: [status, details],
  };
  const wanted = () => scene.criteria.has(name) && requestFor(scene);
  let asked = null;
  sample.style.color = pen.colour;

  function show(model) {
    const isFlat = model?.terms.items.every(({ influence }) => influence < 1e-6);
    const isStraight = model?.feature_names.join() === "x,y";
    fit.drawing = model &&
      !isFlat && { pen, classes: model.classes, ...regions(scorer(model), scene.box, isStraight ? 1 : CELLS_IF_BENT) };
    fill(errors, model && plural(model.report.errors, "error"));
    errors.classList.toggle("none", model?.report.errors === 0);
    fill(
      details,
      isFlat && hint("No boundary: every place gets the same score."),
      model &&
        !isFlat &&
        (isStraight ? equations(model) : [`aᵀφ(x), with ${plural(model.feature_names.length, "feature")}`]).map(
          (text) => hint(text),
        ),
      model?.warnings.map(({ message }) => h("p.caveat", {}, inOwnWords(message))),
    );
    ondrawing();
  }

  // Each criterion goes at its own pace, so a slow one holds up no other.
  const train = latestOnly(() =>
    status.load("Training", async (options) => {
      try {
        const model = wanted() && (await post(`train/${name}`, wanted(), options));
        show(wanted() ? model || null : null);
      } catch (error) {
        if (!options.signal.aborted) show(null);
        throw error;
      }
    }),
  );

  fit.update = () => {
    const request = JSON.stringify(wanted());
    if (request === asked) return;
    asked = request;
    if (wanted()) return train();
    status.stop();
    show(null);
  };
  return fit;
}
