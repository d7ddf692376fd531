// A form that scores one record as it is typed, and shows why.

import { post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { number, percent, plural, shortened } from "../common/format.js";
import { latestOnly } from "../common/latest.js";
import { paged } from "../common/paged.js";
import { legend } from "../common/plot.js";
import { busy, card, failure, field, form, hint, meter, named, select, warnings } from "../common/widgets.js";
import { longestFirst, signedBars } from "./bars.js";
import { scaledWeights, sides } from "./weights.js";

const MOST_BARS = 8;
const MOST_CLASSES = 4;

function typicalValue({ levels, shares, mean, deviation }) {
  if (levels) return levels[shares.indexOf(Math.max(...shares))];
  // Enough digits to tell the mean from its neighbours, however far from zero they all lie.
  const extra = mean && deviation ? Math.log10(Math.abs(mean) / deviation) : 1;
  return Number(mean.toPrecision(Math.min(15, 3 + Math.max(0, Math.floor(extra)))));
}

function byInfluence(model) {
  const influence = new Map(model.columns.map((column) => [column, 0]));
  for (const weights of model.weights.slice(0, 20)) {
    for (const { column, value } of scaledWeights(model, weights)) influence.set(column, influence.get(column) + value ** 2);
  }
  return model.columns.toSorted((a, b) => influence.get(b) - influence.get(a));
}

/** Of two classes the score is explained. Of more, the winner's lead over the runner-up. */
function reasons(model, { scores: [scores], contributions: [parts], baseline }, [winner, second]) {
  if (scores.length === 1) return { parts: parts[0], start: baseline[0], end: scores[0], towards: sides(model), noun: "score" };
  return {
    parts: parts[winner].map((part, column) => part - parts[second][column]),
    start: baseline[winner] - baseline[second],
    end: scores[winner] - scores[second],
    towards: [second, winner],
    noun: "lead",
  };
}

function explanation(model, prediction) {
  const { classes, columns, labels: [label], probabilities: [probabilities] } = prediction;
  const ranking = classes.map((_, index) => index);
  ranking.sort((a, b) => probabilities[b] - probabilities[a] || (classes[b] === label) - (classes[a] === label));
  const { parts, start, end, towards, noun } = reasons(model, prediction, ranking);
  const items = longestFirst(columns.map((name, index) => ({ name, value: parts[index] })));
  if (items.length > MOST_BARS + 1) {
    const rest = items.splice(MOST_BARS);
    items.push({ name: plural(rest.length, "other column"), value: rest.reduce((sum, { value }) => sum + value, 0) });
  }
  const series = classes.length === 2 ? towards : [1, 0];
  const chance = (index) => h("li", {}, named(classes[index]), meter(probabilities[index]), h("span", {}, percent(probabilities[index])));
  return [
    h("div.verdict", {}, h("div", { role: "status" }, hint("Predicted class"), h("strong.large", {}, named(label))), h("ul.chances", { "aria-label": "Probabilities" }, ranking.slice(0, MOST_CLASSES).map(chance))),
    legend(towards.map((index, side) => [`towards ${classes[index]}`, series[side]])),
    signedBars("What each column adds", items, series, `what each column adds to the ${noun}`),
    hint(`The average training row has a ${noun} of ${number(start)}. These bring it to ${number(end)}.`),
    warnings(prediction.warnings),
  ];
}

/** `onrecord` hears each record that is scored. */
export function scoringCard(model, signal, onrecord) {
  const values = new Map(model.columns.map((column) => [column.name, typicalValue(column)]));
  const result = h("div.stack", {}, busy("Scoring"));

  const score = latestOnly(async () => {
    const record = Object.fromEntries(values);
    onrecord(record);
    try {
      const request = { model: model.id, records: [record], probabilities: true, explain: true };
      fill(result, explanation(model, await post("predict", request, signal)));
    } catch (error) {
      fill(result, failure(error));
    }
  });

  function columnField({ name, levels }) {
    const set = (value) => {
      values.set(name, value);
      score();
    };
    const value = values.get(name);
    const control = levels
      ? select(levels.map((level, index) => [index, shortened(level, 60)]), { value: levels.indexOf(value), onchange: () => set(levels[control.value]) })
      : h("input", { type: "number", step: "any", placeholder: "missing", value: value ?? "", oninput: () => set(control.value === "" ? null : control.valueAsNumber) });
    return field(named(name), control);
  }

  const size = 12;
  const columns = model.columns.length > size ? byInfluence(model) : model.columns;
  const order = columns === model.columns ? "" : " The columns that matter most come first.";
  const inputs = paged(columns, size, "column", (page) => h("div.fields", {}, page.map(columnField)));
  score();
  const entry = form(score, hint(`It starts as a typical row. Change a value to see the answer move.${order}`), inputs);
  return card("Score a record", h("div.pair", {}, entry, result));
}
