// A prediction, and what each word and each term has added to it.

import { ABOVE, bars, BELOW, longestFirst } from "../../charts/bars.js";
import { legend } from "../../charts/chart.js";
import { h } from "../../common/dom.js";
import { number, percent, plural, sum } from "../../common/format.js";
import { warnings } from "../../common/messages.js";
import { hint, meter, named } from "../../common/widgets.js";
import { directions, ruleOf, towards } from "../facts.js";

const MOST_BARS = 8;
const MOST_WORDS = 10;
const MOST_CLASSES = 4;

const key = ([below, above]) =>
  legend([
    [below, BELOW],
    [above, ABOVE],
  ]);

function largest(terms) {
  const items = longestFirst(terms);
  if (items.length <= MOST_BARS + 1) return items;
  const rest = items.splice(MOST_BARS);
  return [...items, { name: plural(rest.length, "other term"), value: sum(rest.map(({ value }) => value)) }];
}

/** Of two classes the score is explained. Of more, the lead of the class `own` over its `rival`. */
function termReasons(model, { columns, baseline, scores: [scores], contributions: [parts] }, own, rival) {
  const [noun, sides, explained] =
    model.classes.length === 2
      ? ["score", directions(model), (byScore) => byScore[0]]
      : ["lead", [rival, own].map((index) => towards(model, index)), (byScore) => byScore[own] - byScore[rival]];
  const terms = columns.map((name, term) => ({ name, value: explained(parts.map((ofScore) => ofScore[term])) }));
  const [start, end] = [baseline, scores].map((byScore) => number(explained(byScore)));
  return [
    key(sides),
    bars("What each term adds", largest(terms)),
    hint(`The average training row has a ${noun} of ${start}. These bring it to ${end}.`),
  ];
}

function wordReasons(model, words, own) {
  const items = words.slice(0, MOST_WORDS).map(({ word, value }) => ({ name: word, value }));
  return [
    key(directions(model, own)),
    bars("What each word adds", items),
    hint("The words that moved the score most."),
  ];
}

export function explanation(model, prediction) {
  const {
    classes,
    columns,
    labels: [label],
    probabilities: [probabilities],
  } = prediction;
  const words = prediction.words?.[0] ?? [];
  const likeliest = [...classes.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
  const own = classes.indexOf(label);
  const rival = likeliest.find((index) => index !== own);
  const chance = (index) =>
    h("li", {}, named(classes[index]), meter(probabilities[index]), h("span", {}, percent(probabilities[index])));
  const rule = ruleOf(model);
  return [
    h(
      "div.verdict",
      {},
      h("div", {}, hint("Predicted class", rule && ` (${rule})`), h("strong.large", { role: "status" }, named(label))),
      h("ul.chances", { "aria-label": "Probabilities" }, likeliest.slice(0, MOST_CLASSES).map(chance)),
    ),
    words.length > 0 && wordReasons(model, words, own),
    (columns.length > 1 || !words.length) && termReasons(model, prediction, own, rival),
    warnings(prediction.warnings),
  ];
}
