// What a model has learnt: its terms by influence, each with its shape, for all classes or for one.

import { ABOVE, bars, BELOW, heatGrid } from "../../charts/bars.js";
import { legend, SERIES, seriesColour } from "../../charts/chart.js";
import { fill, h } from "../../common/dom.js";
import { count, number, withSign } from "../../common/format.js";
import { paged } from "../../common/paged.js";
import { card, corner, empty, fold, hint, named, select, table } from "../../common/widgets.js";
import { directions } from "../facts.js";
import { shapeOf } from "./shapes.js";

const MOST_RANKED = 15;
const MOST_CLASSES_RANKED = 40;
const TERMS_PER_PAGE = 9;
const MOST_PRINTED = 60;
const RANK = "var(--accent)";
// Neither of the colours that stand for a sign.
const LINE = seriesColour(2);

/** On one score, or on all if that is undefined. */
const influenceOf = (term, score) => term.influences[score] ?? term.influence;

function ranking(terms, { classes }, score) {
  const top = terms.slice(0, MOST_RANKED);
  const items = top.map((term) => ({ name: term.name, value: influenceOf(term, score), colour: RANK }));
  const isByClass = score === undefined && classes.length > 2 && classes.length <= MOST_CLASSES_RANKED;
  const byClass =
    isByClass &&
    heatGrid(
      "Influence by class",
      top.map(({ name }) => name),
      classes,
      top.map(({ influences }) => influences),
      RANK,
    );
  return [
    h(byClass && classes.length <= 12 ? "div.pair" : "div.stack", {}, bars("Terms by influence", items), byClass),
    hint(
      "Influence is how much a term moves the score from row to row: the standard deviation of what it adds.",
      terms.length > top.length && ` These are the first ${top.length} of ${count(terms.length)}.`,
    ),
  ];
}

function termFigure(term, model, score, strongest) {
  const { classes } = model;
  const isSingle = classes.length === 2 || score !== undefined;
  const scores = term.influences
    .map((influence, index) => ({
      index,
      influence,
      name: classes[index],
      colour: isSingle ? LINE : classes.length <= SERIES ? seriesColour(index) : undefined,
    }))
    .filter(({ index }) => index === (score ?? index))
    .sort((a, b) => b.influence - a.influence);
  const influence = h("span.hint", {}, `influence ${number(influenceOf(term, score), 3)}`);
  const isWide = term.words || term.curves?.length > 1;
  const caption = h("figcaption.spread", {}, h("strong", {}, named(term.name)), influence);
  return h(
    `figure.term${isWide ? ".wide" : ""}`,
    { "aria-label": term.name },
    caption,
    shapeOf(term, scores, model, strongest),
  );
}

function weightsFold(view, { feature_names: names, weights, bias }, score = 0) {
  const items = names.map((name, index) => ({ name, weight: weights[score][index] }));
  const render = (page) =>
    table(
      ["Feature", "#Weight"],
      page.map(({ name, weight }) => [named(name), number(weight)]),
    );
  return (
    items.length > 0 &&
    fold(
      "The weights as numbers",
      paged(view, { items, noun: "feature", size: 15, render }),
      hint(`The bias is ${withSign(bias[score])}.`),
    )
  );
}

export function termCards(view, model, all) {
  const { classes } = model;
  if (!all.length) return card("What matters", empty("No column helps, so every row gets the same score."));
  const [ranked, shapes, printed] = [h("div.stack"), h("div.stack"), h("div.terms.only-printed")];
  let figures;

  function show(score) {
    const terms = all.toSorted((a, b) => influenceOf(b, score) - influenceOf(a, score));
    const strongest = influenceOf(terms[0], score);
    const hasBars = terms.some(
      ({ curves, slope }) => !curves && !(slope && (classes.length === 2 || score !== undefined)),
    );
    const [below, above] = directions(model, score);
    figures = (some = terms.slice(0, MOST_PRINTED)) => some.map((term) => termFigure(term, model, score, strongest));
    const list = paged(view, {
      items: terms,
      noun: "term",
      size: TERMS_PER_PAGE,
      render: (page) => h("div.terms", {}, figures(page)),
    });
    fill(ranked, ranking(terms, model, score));
    fill(
      shapes,
      hasBars
        ? legend([
            [`above 0: ${above}`, ABOVE],
            [`below 0: ${below}`, BELOW],
          ])
        : hint(`Above 0 is ${above}, and below 0 ${below}.`),
      h("div.not-printed", {}, list),
      printed,
      hint(
        "Each shows what it adds to the score, against the average training row.",
        terms.some(({ curves }) => curves) && " Grey shows where the training rows lie.",
        model.standard_errors && " Bands and whiskers reach two standard errors.",
        terms.length > MOST_PRINTED && h("span.only-printed", {}, ` These are the first ${MOST_PRINTED} terms.`),
      ),
      (classes.length === 2 || score !== undefined) && weightsFold(view, model, score),
    );
  }

  const recalled = view.recall("class", -1);
  const chosen = classes.length > 2 && recalled in classes ? recalled : undefined;
  const choices = [[undefined, "All classes"], ...classes.map((label, index) => [index, label])];
  const choose = (score) => {
    view.remember({ class: score });
    show(score);
  };
  const chooser = classes.length > 2 && corner(select(choices, chosen, choose, "Class of the terms"));
  show(chosen);
  addEventListener("beforeprint", () => fill(printed, figures()), { signal: view.signal });
  addEventListener("afterprint", () => fill(printed), { signal: view.signal });
  return [
    all.length > 1 && card("What matters", chooser, ranked),
    card("What each term does", all.length === 1 && chooser, shapes),
  ];
}
