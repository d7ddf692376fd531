// The plane: it draws points and boundaries, and lets the pointer and the keyboard place, move and remove points.

import { fill, h } from "../common/dom.js";
import { plot } from "../common/plot.js";
import { colour, seriesColour } from "../common/theme.js";
import { regions } from "./regions.js";

export const CLASSES = ["A", "B", "C"];
const SYMBOLS = ["circle", "square", "triangle-up"];
const MARGIN = { l: 30, r: 10, t: 10, b: 26 };
const REACH = 12;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STEPS_ACROSS = 48;

const coordinates = (points) => ({
  x: points.map((point) => point?.[0] ?? null),
  y: points.map((point) => point?.[1] ?? null),
});
const markers = (points, marker) => ({
  ...coordinates(points.map(({ at }) => at)),
  mode: "markers",
  marker,
  cliponaxis: false,
});

function figure({ points, box }, fits, shaded) {
  const areas = (shaded ? regions(shaded.model, box).areas : []).map((polygon, index) => ({
    ...coordinates(polygon),
    mode: "none",
    fill: "toself",
    fillcolor: colour(seriesColour(CLASSES.indexOf(shaded.model.classes[index])), 0.1),
  }));
  const lines = fits.map(({ model, pen }) => ({
    ...coordinates(regions(model, box).borders.flatMap((border) => [...border, null])),
    mode: "lines",
    line: { color: colour(pen.colour), dash: pen.dashes.map((length) => `${length}px`).join(), width: 2.5 },
  }));
  const dots = CLASSES.map((label, index) => {
    const outline = { color: colour("--surface"), width: 1 };
    const marker = {
      symbol: SYMBOLS[index],
      size: [12, 11, 14][index],
      color: colour(seriesColour(index)),
      line: outline,
    };
    return markers(
      points.filter((point) => point.label === label),
      marker,
    );
  });
  const axis = (range) => ({
    range: [...range],
    automargin: false,
    zeroline: false,
    showline: true,
    mirror: true,
    linecolor: colour("--border"),
    ticklabelstandoff: 4,
  });
  return { data: [...areas, ...lines, ...dots], layout: { margin: MARGIN, xaxis: axis(box.x), yaxis: axis(box.y) } };
}

/**
 * `scene` has `points` (`{at, label}`), `box`, and the `label` of new points. `drawn()` gives the fits to draw and the
 * one to shade. `onchange` hears that the points have changed.
 */
export function plane(scene, drawn, onchange) {
  const picture = plot("The points and the boundaries", "100%", () => figure(scene, ...drawn()), { staticPlot: true });
  const [cursor, said] = [h("div.cursor"), h("span.unseen", { role: "status" })];
  const inset = `${MARGIN.t}px ${MARGIN.r}px ${MARGIN.b}px ${MARGIN.l}px`;
  const label = "The plane. Arrow keys move the cursor, and Enter places or removes a point.";
  const surface = h("div.surface", { tabIndex: 0, role: "application", "aria-label": label, style: { inset } }, cursor);
  // A place is a pair of shares: across the plane, and up it.
  let place = [0.5, 0.5];
  let held = null;

  const ranges = () => [scene.box.x, scene.box.y];
  const valueAt = () => ranges().map(([low, high], axis) => Number((low + place[axis] * (high - low)).toFixed(2)));

  function moveTo(shares) {
    place = shares.map((share) => Math.min(1, Math.max(0, share)));
    Object.assign(cursor.style, { left: `${100 * place[0]}%`, bottom: `${100 * place[1]}%` });
  }

  function follow({ clientX, clientY }) {
    const { left, bottom, width, height } = surface.getBoundingClientRect();
    moveTo([(clientX - left) / width, (bottom - clientY) / height]);
  }

  function pointHere() {
    const [here, pixels] = [valueAt(), [surface.clientWidth, surface.clientHeight]];
    const distance = ({ at }) =>
      Math.hypot(...ranges().map(([low, high], axis) => ((at[axis] - here[axis]) / (high - low)) * pixels[axis]));
    return scene.points.filter((point) => distance(point) <= REACH).sort((a, b) => distance(a) - distance(b))[0];
  }

  function placeOrRemove(point) {
    if (point) scene.points.splice(scene.points.indexOf(point), 1);
    else scene.points.push({ at: valueAt(), label: scene.label });
    fill(said, point ? `Removed a point of ${point.label}` : `Placed ${scene.label} at ${valueAt().join(", ")}`);
    onchange();
  }

  surface.onpointerdown = (event) => {
    if (event.button !== 0) return;
    follow(event);
    surface.setPointerCapture(event.pointerId);
    held = { point: pointHere(), from: [event.clientX, event.clientY], moved: false };
  };
  surface.onpointermove = (event) => {
    follow(event);
    surface.classList.toggle("over-point", Boolean(held?.point ?? pointHere()));
    if (!held?.point) return;
    held.moved ||= Math.hypot(event.clientX - held.from[0], event.clientY - held.from[1]) > 4;
    if (!held.moved) return;
    held.point.at = valueAt();
    onchange();
  };
  surface.onpointerup = () => {
    if (held && !held.moved) placeOrRemove(held.point);
    held = null;
  };
  surface.onpointercancel = () => (held = null);
  surface.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (arrow) {
      moveTo(place.map((share, axis) => share + (arrow[axis] * (event.shiftKey ? 6 : 1)) / STEPS_ACROSS));
      fill(said, valueAt().join(", "));
    } else if (event.key === "Enter" || event.key === " ") placeOrRemove(pointHere());
    else return;
    event.preventDefault();
  };

  moveTo(place);
  return Object.assign(h("div.plane", {}, picture, surface, said), { redraw: picture.redraw });
}
