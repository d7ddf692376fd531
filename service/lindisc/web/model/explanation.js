// A prediction, and what each column has added to it.

import { fill, h } from "../common/dom.js";
import { number, percent, plural } from "../common/format.js";
import { hint, meter, named, warnings } from "../common/widgets.js";
import { longestFirst, signedBars } from "./bars.js";
import { sides } from "./weights.js";

const MOST_BARS = 8;
const MOST_CLASSES = 4;

/** Of two classes the score is explained. Of more, the winner's lead over the runner-up. */
function reasons(model, { scores: [scores], contributions: [parts], baseline }, [winner, second]) {
  if (scores.length === 1)
    return { parts: parts[0], start: baseline[0], end: scores[0], towards: sides(model), noun: "score" };
  return {
    parts: parts[winner].map((part, column) => part - parts[second][column]),
    start: baseline[winner] - baseline[second],
    end: scores[winner] - scores[second],
    towards: [second, winner],
    noun: "lead",
  };
}

function largest(columns, parts) {
  const items = longestFirst(columns.map((name, index) => ({ name, value: parts[index] })));
  if (items.length <= MOST_BARS + 1) return items;
  const rest = items.splice(MOST_BARS);
  return [
    ...items,
    { name: plural(rest.length, "other column"), value: rest.reduce((sum, { value }) => sum + value, 0) },
  ];
}

/** An element with `show(prediction)`. It is hidden until then. */
export function explanation(model) {
  const [verdict, chances] = [
    h("strong.large", { role: "status" }),
    h("ul.chances", { "aria-label": "Probabilities" }),
  ];
  const [bars, sum, cautions] = [signedBars("What each column adds"), hint(), h("div.outcome")];
  const top = h("div.verdict", {}, h("div", {}, hint("Predicted class"), verdict), chances);
  const element = h("div.stack", { hidden: true }, top, bars, sum, cautions);

  element.show = (prediction) => {
    const {
      classes,
      columns,
      labels: [label],
      probabilities: [probabilities],
    } = prediction;
    const ranking = classes.map((_, index) => index);
    ranking.sort((a, b) => probabilities[b] - probabilities[a] || (classes[b] === label) - (classes[a] === label));
    const { parts, start, end, towards, noun } = reasons(model, prediction, ranking);
    const chance = (index) =>
      h("li", {}, named(classes[index]), meter(probabilities[index]), h("span", {}, percent(probabilities[index])));
    element.hidden = false;
    fill(verdict, named(label));
    fill(chances, ranking.slice(0, MOST_CLASSES).map(chance));
    bars.show({
      items: largest(columns, parts),
      sides: towards.map((index) => `towards ${classes[index]}`),
      series: classes.length === 2 ? towards : [1, 0],
      axisTitle: `what each column adds to the ${noun}`,
    });
    fill(sum, `The average training row has a ${noun} of ${number(start)}. These bring it to ${number(end)}.`);
    fill(cautions, warnings(prediction.warnings));
  };
  return element;
}
