// A term, drawn by its shape: a slope, levels, curves, a grid or words. Its encoding is never asked.

import { extent, linearAxis, timeAxis } from "../../charts/axis.js";
import { ABOVE, bars, BELOW, heatGrid } from "../../charts/bars.js";
import { areas, chart, legend, lines, nearest, seriesColour, steps } from "../../charts/chart.js";
import { h } from "../../common/dom.js";
import { capitalised, count, day, number, percent, plural, sum, withSign } from "../../common/format.js";
import { chip, hint, named } from "../../common/widgets.js";

// Two standard errors on either side hold the true value about 19 times in 20.
const STANDARD_ERRORS = 2;
const MOST_LEVELS = 12;
const MOST_LINES = 6;
const LETTERS_ACROSS = 28;
const MOST_WORDS = 12;
const HISTOGRAM_HEIGHT = 0.22;

const marginOf = ({ errors }, score) => STANDARD_ERRORS * (errors?.[score] ?? 0);
const placeName = (label) => (label === "NA" ? "missing" : label);

/** Where the training rows lie, along the foot of a chart. */
function histogram(points, y) {
  const places = points.map(({ at }) => at);
  const edges = [places[0], ...places.slice(1).map((at, index) => (at + places[index]) / 2), places.at(-1)];
  // Named places, such as weekdays, are counted whole, also where the chart ends.
  const widthOf = ({ label }, index) => (label ? 1 : edges[index + 1] - edges[index] || Infinity);
  const densities = points.map((point, index) => point.share / widthOf(point, index));
  // The root keeps thin tails visible beside a peak.
  const heights = densities.map((density) => y.valueAt(HISTOGRAM_HEIGHT * Math.sqrt(density / extent(densities)[1])));
  return extent(densities)[1] > 0 && areas([steps(edges, heights, y.valueAt(0))], "var(--muted)");
}

const pointName = ({ at, label }, axis) => placeName(label) ?? (axis === "time" ? day(at) : number(at));

function valuesInWords(point, scores) {
  if (scores.length > 1) return scores.map(({ index, name }) => `${name} ${withSign(point.values[index])}`).join(", ");
  const margin = marginOf(point, scores[0].index);
  return withSign(point.values[scores[0].index]) + (margin ? ` ± ${number(margin, 2)}` : "");
}

function axisAlong(title, axis, points) {
  const places = points.map(({ at }) => at);
  if (axis === "time") return timeAxis(title, places);
  const labelled = points.filter(({ label }) => label).map(({ at, label }) => [at, label]);
  const letters = sum(labelled.map(([, label]) => label.length + 2));
  const ticks = labelled.filter((_, index) => index % Math.ceil(letters / LETTERS_ACROSS) === 0);
  return linearAxis(title, places, ticks.length ? { ticks } : {});
}

/** A line for each score, and the band of one that is alone. The upright axis holds at least the values of `reach`. */
function lineChart(term, { name, axis, points }, scores, reach = [0]) {
  const edge = ({ index }, side) =>
    points.map((point) => [point.at, point.values[index] + side * marginOf(point, index)]);
  const band = scores.length === 1 && [...edge(scores[0], 1), ...edge(scores[0], -1).reverse()];
  const runs = scores.map((score) => edge(score, 0));
  const [low, high] = extent([...reach, ...(band || runs.flat()).map(([, value]) => value)]);
  const hasShares = points.every(({ share }) => typeof share === "number");
  const y = linearAxis("", [low - (hasShares ? HISTOGRAM_HEIGHT * (high - low) : 0), high], { padding: 0.05 });
  const marks = [
    hasShares && histogram(points, y),
    band && areas([band], scores[0].colour),
    runs.map((run, rank) => lines([run], scores[rank].colour)),
  ];
  const readout = (place) => {
    const point =
      points[
        nearest(
          points.map(({ at }) => at),
          place,
        )
      ];
    return `${pointName(point, axis)}: ${valuesInWords(point, scores)}`;
  };
  return chart(
    `What ${name} adds to the score`,
    axisAlong(name === term.name ? "" : name, axis, points),
    y,
    marks,
    readout,
  );
}

function curve(term, { name, axis, points: all }, scores) {
  const points = all.filter(({ at }) => typeof at === "number");
  if (points.length < 2)
    return levels(
      all.map((point) => ({ ...point, label: pointName(point, axis) })),
      scores,
    );
  const apart = (point) =>
    hint(
      capitalised(pointName(point)),
      point.share > 0 && ` (${percent(point.share)} of the rows)`,
      `: ${valuesInWords(point, scores)}`,
    );
  return [
    lineChart(term, { name, axis, points }, scores),
    all.filter((point) => !points.includes(point) && point.share !== 0).map(apart),
  ];
}

function curves(term, scores) {
  const drawn = scores
    .slice(0, MOST_LINES)
    .map((score, rank) => ({ ...score, colour: score.colour ?? seriesColour(rank) }));
  return [
    drawn.length > 1 && legend(drawn.map(({ name, colour }) => [name, colour])),
    h(
      "div.curves",
      {},
      term.curves.map((each) => h("div.stack", {}, curve(term, each, drawn))),
    ),
    scores.length > drawn.length && hint(`These are the ${drawn.length} classes that it moves most.`),
  ];
}

/** Slopes share one upright axis, which follows `strongest`: on axes of their own, all would look alike. */
function slope(term, scores, model, strongest) {
  const { at: mean, values, errors } = term.slope;
  if (scores.length > 1) {
    const item = ({ name, index }) => ({ name, value: values[index], margin: marginOf(term.slope, index) });
    const items = scores
      .slice(0, MOST_LEVELS)
      .sort((a, b) => a.index - b.index)
      .map(item);
    const classes = items.length < scores.length ? `the ${items.length} classes that it moves most` : "each class";
    return [bars(`What one unit of ${term.name} adds`, items), hint(`What one unit more adds to ${classes}.`)];
  }
  const { deviation, minimum, maximum } = model.columns.find(({ name }) => name === term.name);
  const ends = [
    Math.max(minimum ?? -Infinity, mean - 2 * deviation),
    Math.min(maximum ?? Infinity, mean + 2 * deviation),
  ];
  const point = (at) => ({
    at,
    values: values.map((value) => value * (at - mean)),
    errors: errors?.map((error) => error * Math.abs(at - mean)),
  });
  const points = [ends[0], mean, ends[1]].map(point);
  return [
    deviation > 0 && lineChart(term, { name: term.name, points }, scores, [-strongest, strongest]),
    hint("One unit more adds ", h("strong", {}, valuesInWords(term.slope, scores)), "."),
  ];
}

function levels(all, scores) {
  const spread = ({ share, values }) => (share ?? 1) * Math.max(...scores.map(({ index }) => values[index] ** 2));
  const shown = all.toSorted((a, b) => spread(b) - spread(a)).slice(0, MOST_LEVELS);
  const rest =
    all.length > shown.length && hint(`The ${shown.length} that matter most, of ${plural(all.length, "level")}.`);
  if (scores.length > 1) {
    const classes = scores.slice(0, MOST_LEVELS).toSorted((a, b) => a.index - b.index);
    const values = shown.map((level) => classes.map(({ index }) => level.values[index]));
    return [
      heatGrid(
        "What each level adds",
        shown.map(({ label }) => placeName(label)),
        classes.map(({ name }) => name),
        values,
      ),
      rest,
    ];
  }
  const [{ index }] = scores;
  const item = (level) => ({
    name: placeName(level.label),
    note: level.share > 0 && percent(level.share),
    value: level.values[index],
    margin: marginOf(level, index),
  });
  return [
    bars(
      "What each level adds",
      shown.map(item).sort((a, b) => b.value - a.value),
    ),
    rest,
  ];
}

function grid({ rows, columns, values }, scores) {
  const [{ index, name }] = scores;
  const namesOf = ({ labels, at }) =>
    labels.map((label, place) => (at[place] !== null && Number(label) ? number(at[place]) : placeName(label)));
  const cells = values.map((row) => row.map((cell) => cell[index]));
  return [
    heatGrid("What the pair adds", namesOf(rows), namesOf(columns), cells),
    hint(
      named(rows.name),
      " down, ",
      named(columns.name),
      ` across. Beyond what each does alone, they add from ${extent(cells.flat()).map(withSign).join(" to ")}.`,
      scores.length > 1 && [" For ", named(name), "."],
    ),
  ];
}

function words(all, scores, { classes, positive_class: positive }) {
  const chosen = classes.length > 2 && scores.length === 1 ? [all.find(({ label }) => label === scores[0].name)] : all;
  if (chosen.length > 2) {
    const line = ({ label, words }) =>
      h(
        "li",
        {},
        h("strong", {}, named(label)),
        h(
          "span.row",
          {},
          words.slice(0, MOST_LINES).map((word) => chip(word)),
        ),
      );
    return [
      hint(`What speaks most for each of the ${count(chosen.length)} classes:`),
      h("ul.words", { "aria-label": "The strongest words", tabIndex: 0 }, chosen.map(line)),
    ];
  }
  const list = ({ label, words, weights }) => {
    const colour = classes.length > 2 || label === positive ? ABOVE : BELOW;
    const items = words.slice(0, MOST_WORDS).map((name, index) => ({ name, value: weights[index], colour }));
    return h("div.stack", {}, hint("For ", named(label)), bars(`The strongest words for ${label}`, items));
  };
  return h("div.pair", {}, chosen.map(list));
}

/** `scores` are those to draw, as `{index, name, colour}`, the most influenced first. */
export function shapeOf(term, scores, model, strongest) {
  if (term.slope) return slope(term, scores, model, strongest);
  if (term.levels) return levels(term.levels, scores);
  if (term.curves) return curves(term, scores);
  return term.grid ? grid(term.grid, scores) : words(term.words, scores, model);
}
