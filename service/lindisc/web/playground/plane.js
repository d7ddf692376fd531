// The plane: it draws points and boundaries, and lets the pointer and the keyboard place, move and remove points.

import { linearAxis } from "../charts/axis.js";
import { areas, chart, inPercent, lines, seriesColour } from "../charts/chart.js";
import { fill, h } from "../common/dom.js";
import { number } from "../common/format.js";

export const CLASSES = ["A", "B", "C"];
const SNAP = 0.25;
const REACH_PIXELS = 12;
const SLIP_PIXELS = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function symbol(label) {
  const index = CLASSES.indexOf(label);
  return h(`span.symbol.symbol-${index}`, { style: { color: seriesColour(index) } });
}

/**
 * `scene` has `points` (`{at, label}`), `box`, and the `label` of new points. `onmove` hears that the points have
 * changed, and `onsettle` that a change is complete. The element has `showPoints()` and `showFits(fits, shaded)`.
 */
export function plane(scene, onmove, onsettle) {
  const ranges = [scene.box.x, scene.box.y];
  const axes = ranges.map((range) => linearAxis("", range, { step: 1, mostSteps: 8 }));
  const picture = chart("The boundaries", ...axes, []);
  const [cursor, markers, coordinates] = [h("div.cursor"), h("div"), h("span.readout")];
  const said = h("span.unseen", { role: "status" });
  const label = "The plane. Arrow keys move the cursor, and Enter places or removes a point.";
  const surface = h("div.surface", { tabIndex: 0, role: "application", "aria-label": label }, markers, cursor);
  let here;
  let held = null;

  const position = ([x, y]) => ({ left: inPercent(axes[0].shareOf(x)), bottom: inPercent(axes[1].shareOf(y)) });
  const inWords = (at) => `(${at.map((value) => number(value)).join(", ")})`;

  function moveTo(at) {
    here = at.map((value, axis) =>
      Math.min(ranges[axis][1], Math.max(ranges[axis][0], SNAP * Math.round(value / SNAP))),
    );
    Object.assign(cursor.style, position(here));
    fill(coordinates, inWords(here));
  }

  function placeOf({ clientX, clientY }) {
    const { left, bottom, width, height } = surface.getBoundingClientRect();
    return [axes[0].valueAt((clientX - left) / width), axes[1].valueAt((bottom - clientY) / height)];
  }

  function pointNear(place) {
    const pixels = [surface.clientWidth, surface.clientHeight];
    const distance = ({ at }) =>
      Math.hypot(...axes.map(({ shareOf }, axis) => (shareOf(at[axis]) - shareOf(place[axis])) * pixels[axis]));
    return scene.points.filter((point) => distance(point) <= REACH_PIXELS).sort((a, b) => distance(a) - distance(b))[0];
  }

  function placeOrRemove(point) {
    if (point) scene.points.splice(scene.points.indexOf(point), 1);
    else scene.points.push({ at: here, label: scene.label });
    fill(said, point ? `Removed a point of ${point.label}` : `Placed ${scene.label} at ${inWords(here)}`);
    onmove();
    onsettle();
  }

  surface.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    moveTo(placeOf(event));
    surface.setPointerCapture(event.pointerId);
    held = { point: pointNear(placeOf(event)), from: [event.clientX, event.clientY], moved: false };
  };
  surface.onpointermove = (event) => {
    moveTo(placeOf(event));
    if (!held) return;
    held.moved ||= Math.hypot(event.clientX - held.from[0], event.clientY - held.from[1]) > SLIP_PIXELS;
    if (!held.moved || !held.point || `${held.point.at}` === `${here}`) return;
    held.point.at = here;
    onmove();
  };
  // A swipe that begins on no point scrolls the page, and ends as a cancel.
  surface.onpointerup = surface.onpointercancel = ({ type }) => {
    if (held?.moved && held.point) onsettle();
    else if (held && !held.moved && type === "pointerup") placeOrRemove(held.point);
    held = null;
  };
  surface.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (arrow) {
      moveTo(here.map((value, axis) => value + arrow[axis] * (event.shiftKey ? 1 : SNAP)));
      fill(said, inWords(here));
    } else if (event.key === "Enter" || event.key === " ") placeOrRemove(pointNear(here));
    else return;
    event.preventDefault();
  };

  // Markers are kept while their points last: a touch ends if the element under it is removed.
  const markerOf = new WeakMap();
  function showPoints() {
    const shown = scene.points.map((point) => {
      if (!markerOf.has(point)) markerOf.set(point, h("span.point", {}, symbol(point.label)));
      Object.assign(markerOf.get(point).style, position(point.at));
      return markerOf.get(point);
    });
    if (shown.length !== markers.children.length || shown.some(({ parentNode }) => !parentNode)) fill(markers, shown);
  }

  function showFits(fits, shaded) {
    const colourOf = (index) => seriesColour(CLASSES.indexOf(shaded.classes[index]));
    picture.draw([
      shaded?.areas.map((polygons, index) => areas(polygons, colourOf(index))),
      fits.map(({ borders, pen }) => lines(borders, pen.colour, `border.${pen.dashes}`)),
    ]);
  }

  moveTo(axes.map(({ valueAt }) => valueAt(0.5)));
  picture.area.append(surface, coordinates);
  return Object.assign(h("div.plane", {}, picture, said), { showPoints, showFits });
}
