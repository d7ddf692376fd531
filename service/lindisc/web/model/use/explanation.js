// A prediction, and what each term has added to it.

import { ABOVE, bars, BELOW, longestFirst } from "../../charts/bars.js";
import { legend } from "../../charts/chart.js";
import { h } from "../../common/dom.js";
import { number, percent, plural, sum } from "../../common/format.js";
import { warnings } from "../../common/messages.js";
import { hint, meter, named } from "../../common/widgets.js";
import { className, ruleOf, sides } from "../facts.js";

const MOST_BARS = 8;
const MOST_WORDS = 10;
const MOST_CLASSES = 4;

function largest(all, noun) {
  const items = longestFirst(all);
  if (items.length <= MOST_BARS + 1) return items;
  const rest = items.splice(MOST_BARS);
  return [...items, { name: plural(rest.length, `other ${noun}`), value: sum(rest.map(({ value }) => value)) }];
}

export function explanation(model, prediction) {
  const { classes, columns, baseline } = prediction;
  const [label, probabilities, scores, parts] = ["labels", "probabilities", "scores", "contributions"].map(
    (key) => prediction[key][0],
  );
  const likeliest = [...classes.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
  // Of two classes the score is explained. Of more, the label's lead over the likeliest other class.
  const own = classes.indexOf(label);
  const rival = likeliest.find((index) => index !== own);
  const [noun, towards, explained] =
    classes.length === 2
      ? ["score", sides(model), (byScore) => byScore[0]]
      : ["lead", [rival, own], (byScore) => byScore[own] - byScore[rival]];

  const terms = columns.map((name, term) => ({ name, value: explained(parts.map((ofScore) => ofScore[term])) }));
  const chance = (index) =>
    h("li", {}, named(classes[index]), meter(probabilities[index]), h("span", {}, percent(probabilities[index])));
  const [rule, words] = [ruleOf(model), prediction.words?.[0] ?? []];
  const [start, end] = [baseline, scores].map((byScore) => number(explained(byScore)));
  return [
    h(
      "div.verdict",
      {},
      h("div", {}, hint("Predicted class", rule && ` (${rule})`), h("strong.large", { role: "status" }, named(label))),
      h("ul.chances", { "aria-label": "Probabilities" }, likeliest.slice(0, MOST_CLASSES).map(chance)),
    ),
    legend(
      towards.map((index, side) => [
        side || !words.length || classes.length === 2
          ? `towards ${className(model, classes[index])}`
          : `against ${label}`,
        [BELOW, ABOVE][side],
      ]),
    ),
    words.length > 0 &&
      bars(
        "What each word adds",
        words.slice(0, MOST_WORDS).map(({ word, value }) => ({ name: word, value })),
      ),
    words.length > 0 &&
      hint("The words that moved the score ", classes.length > 2 && ["of ", named(label), " "], "most."),
    (terms.length > 1 || !words.length) && bars("What each term adds", largest(terms, "term")),
    hint(`The average training row has a ${noun} of ${start}. These bring it to ${end}.`),
    warnings(prediction.warnings),
  ];
}
