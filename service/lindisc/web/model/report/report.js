// A model's report: how well it does, what it has learnt, and how it was trained. This is what is printed.

import { h } from "../../common/dom.js";
import { warnings } from "../../common/messages.js";
import { confusionCard } from "./confusion.js";
import { evaluationTiles, trainingTiles } from "./figures.js";
import { costsFold, evaluationCards } from "./quality.js";
import { termCards } from "./terms.js";
import { detailsCard, objectiveCard, scoresCard, selectionCard, tuningCard } from "./training.js";

export function reportPanel(view, model, terms) {
  // An imported model may come without the report of its training.
  const { report, cross_validation: heldOut, selection, tuning } = model;
  const rows = model.parent ? "The update's rows" : "Training rows";
  return [
    heldOut ? evaluationTiles(heldOut, "Held-out accuracy") : report && trainingTiles(model),
    warnings([...model.warnings, ...(heldOut?.warnings ?? [])]),
    termCards(view, model, terms),
    h(
      "div.plots",
      {},
      heldOut
        ? evaluationCards(view, model, heldOut, "Held-out rows")
        : report && confusionCard(model.classes, report.confusion_matrix, rows),
      report && [scoresCard(model), objectiveCard(report)],
      tuning && tuningCard(tuning),
      selection?.length > 1 && selectionCard(selection),
    ),
    costsFold(view, model),
    detailsCard(model),
  ];
}
