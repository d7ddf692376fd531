// The playground: place points, and watch the boundaries of several criteria follow. The scene lives in the address.

import { fill, h } from "../common/dom.js";
import { specification } from "../common/spec.js";
import { button, card, checkbox, heading, hint, row } from "../common/widgets.js";
import { fitOf } from "./fit.js";
import { CLASSES, plane, symbol } from "./plane.js";
import { BLANK, PRESETS } from "./presets.js";

const FEATURES = { curves: "Curves", pair: "Pair" };
const OWN_STORY = "These are your own points. Drag one far away, and see which boundaries follow it.";

// In the address and in the list of steps to undo, a point is [label, x, y].
const written = (points) => points.map(({ label, at }) => [label, ...at]);
const isPoint = (point) => CLASSES.includes(point?.[0]) && Number.isFinite(point[1]) && Number.isFinite(point[2]);
const pointsOf = (list) => list.filter(isPoint).map(([label, x, y]) => ({ label, at: [x, y] }));

function classChooser(scene) {
  const choice = (label) => {
    const onchange = () => (scene.label = label);
    return h(
      "label",
      {},
      h("input", { type: "radio", name: "class", checked: label === scene.label, onchange }),
      symbol(label),
      label,
    );
  };
  return h("div.segments", { role: "radiogroup", "aria-label": "Class of new points" }, CLASSES.map(choice));
}

function presetButtons(view, chosen) {
  const choice = ({ title }) => {
    const element = button(title, () => {
      // As a new entry of the history, so that Back brings the points back.
      history.pushState(null, "", `#/playground?${new URLSearchParams({ preset: title })}`);
      view.reload();
    });
    element.ariaPressed = title === chosen.title;
    return element;
  };
  return row([...PRESETS, BLANK].map(choice));
}

export async function playgroundView(view) {
  const { criteria } = await specification(view);
  const preset = [...PRESETS, BLANK].find(({ title }) => title === view.recall("preset", "")) ?? PRESETS[1];
  const presetPoints = preset.classes.flatMap((points, index) => points.map((at) => [CLASSES[index], ...at]));
  const scene = {
    box: preset.box,
    label: CLASSES[0],
    points: pointsOf(view.recall("points", presetPoints)),
    criteria: new Set(view.recall("criteria", preset.criteria ?? ["mse"])),
    features: new Set(view.recall("features", preset.features ?? [])),
  };
  const steps = [written(scene.points)];
  const [story, shading] = [h("p.story"), hint()];
  const undoButton = button("Undo", undo);
  let pointedAt = null;

  function draw() {
    const drawn = fits.filter(({ drawing }) => drawing);
    const shaded = drawn.includes(pointedAt) ? pointedAt : drawn[0];
    const others = drawn.length > 1 && " Point at another criterion to see its own.";
    fill(shading, shaded && `The shading is that of ${shaded.name}.`, others);
    surface.showFits(
      drawn.map(({ drawing }) => drawing),
      shaded?.drawing,
    );
  }

  function update() {
    // A preset's story holds only for its own points.
    const hasTwoClasses = new Set(scene.points.map(({ label }) => label)).size > 1;
    fill(
      story,
      `${written(scene.points)}` === `${presetPoints}` ? preset.story : hasTwoClasses ? OWN_STORY : BLANK.story,
    );
    undoButton.ariaDisabled = steps.length < 2;
    surface.showPoints();
    for (const fit of fits) fit.update();
  }

  function settle() {
    steps.push(written(scene.points));
    view.remember({ points: steps.at(-1) });
    undoButton.ariaDisabled = false;
  }

  function undo() {
    if (steps.length < 2) return;
    steps.pop();
    scene.points = pointsOf(steps.at(-1));
    view.remember({ points: steps.at(-1) });
    update();
  }

  /** A tick box for one member of a set of the scene. */
  const member = (key, name, text) =>
    checkbox(text, scene[key].has(name), (isIn) => {
      scene[key][isIn ? "add" : "delete"](name);
      view.remember({ [key]: [...scene[key]] });
      update();
    });

  const surface = plane(scene, update, settle);
  const fits = criteria.map((criterion, index) => fitOf(view, criterion, index, scene, draw));
  const chooser = classChooser(scene);
  const fitLine = (fit) => {
    const point = () => {
      pointedAt = fit;
      draw();
    };
    const line = h(
      "li.live",
      { title: fit.description, onpointerenter: point },
      member("criteria", fit.name, fit.title),
      fit.result,
    );
    line.addEventListener("focusin", point);
    return line;
  };
  surface.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (ctrlKey || metaKey) return void (key === "z" && undo());
    chooser.querySelectorAll("input")[CLASSES.indexOf(key.toUpperCase())]?.click();
  };
  update();

  const tools = h("div.spread", {}, row(hint("New points"), chooser), undoButton);
  const help = hint(
    "Click to place a point, click it again to remove it, or drag it. On the keyboard: arrows, Enter, and A, B or C.",
  );
  const features = row(
    hint("Bend the boundaries with"),
    Object.entries(FEATURES).map(([name, text]) => member("features", name, text)),
  );
  return [
    heading("Playground", "See what each criterion makes of the same points. Nothing here is stored."),
    h(
      "div.playground",
      {},
      h("div.card.board", {}, tools, surface, help),
      card("Criteria", features, h("ul.fits", {}, fits.map(fitLine)), shading),
      card("Presets", presetButtons(view, preset), story),
    ),
  ];
}
