// The playground: place points, and watch the boundaries of several criteria follow.

import { fill, h } from "../common/dom.js";
import { specification } from "../common/spec.js";
import { seriesColour } from "../common/theme.js";
import { button, card, heading, hint, row } from "../common/widgets.js";
import { fitOf } from "./fit.js";
import { CLASSES, plane } from "./plane.js";
import { BLANK, PRESETS } from "./presets.js";

function classChooser(scene) {
  const choice = (label, index) => {
    const radio = h("input", {
      type: "radio",
      name: "class",
      checked: label === scene.label,
      onchange: () => (scene.label = label),
    });
    const symbol = h(`span.swatch.symbol-${index}`, { style: { "--colour": `var(${seriesColour(index)})` } });
    return h("label", {}, radio, symbol, label);
  };
  return h("div.segments", { role: "radiogroup", "aria-label": "Class of new points" }, CLASSES.map(choice));
}

export async function playgroundView({ signal }) {
  const { criteria } = await specification();
  const scene = { points: [], box: BLANK.box, label: CLASSES[0] };
  const [story, shading] = [h("p.story"), hint()];
  let pointedAt = null;

  function drawn() {
    const ready = fits.filter(({ model }) => model);
    const shaded = ready.includes(pointedAt) ? pointedAt : ready[0];
    fill(
      shading,
      shaded && `The shading is that of ${shaded.name}.`,
      ready.length > 1 && " Point at another criterion to see its own.",
    );
    return [ready, shaded];
  }

  function update(preset) {
    // A preset's story holds only for its own points.
    const own =
      new Set(scene.points.map(({ label }) => label)).size > 1
        ? "These are your own points. Drag one far away, and see which boundaries follow it."
        : BLANK.story;
    fill(story, preset?.story ?? own);
    presetButtons.forEach((element, index) => (element.ariaPressed = PRESETS[index] === preset));
    fits.forEach((fit) => fit.update());
    surface.redraw();
  }

  function load(preset) {
    scene.box = preset.box;
    scene.points = preset.classes.flatMap((points, index) => points.map((at) => ({ at, label: CLASSES[index] })));
    for (const fit of fits) {
      fit.box.checked = preset.criteria?.includes(fit.name) ?? fit.box.checked;
      fit.forget();
    }
    update(preset);
  }

  const surface = plane(scene, drawn, update);
  const fits = criteria.map((criterion, index) => fitOf(criterion, index, scene, signal, surface.redraw));
  const presetButtons = PRESETS.map((preset) => button(preset.title, () => load(preset)));
  const chooser = classChooser(scene);
  for (const fit of fits) {
    for (const type of ["pointerenter", "focusin"]) {
      fit.element.addEventListener(type, () => {
        pointedAt = fit;
        surface.redraw();
      });
    }
  }
  surface.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    const radio = !ctrlKey && !metaKey && chooser.querySelectorAll("input")[CLASSES.indexOf(key.toUpperCase())];
    if (!radio) return;
    radio.checked = true;
    radio.onchange();
  });
  load(PRESETS[1]);

  const tools = h(
    "div.spread",
    {},
    row(hint("New points"), chooser),
    button("Clear", () => load(BLANK)),
  );
  const help = hint(
    "Click to place a point, click it again to remove it, or drag it. On the keyboard: arrows, Enter, and A, B or C.",
  );
  return [
    heading("Playground", "See what each criterion makes of the same points. Nothing here is stored."),
    h(
      "div.playground",
      {},
      h("div.card", {}, tools, surface, help),
      h(
        "div.stack",
        {},
        card("Presets", row(presetButtons), story),
        card(
          "Criteria",
          h(
            "ul.fits",
            {},
            fits.map(({ element }) => element),
          ),
          shading,
        ),
      ),
    ),
  ];
}
