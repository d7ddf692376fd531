// One model: its figures, its plots, and what can be done with it.

import { call, get, send } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { count, duration, moment, number, percent, plural } from "../common/format.js";
import {
  button,
  card,
  chip,
  deleteButton,
  failure,
  heading,
  hint,
  link,
  named,
  outcome,
  warnings,
} from "../common/widgets.js";
import { aliasCard, modelLink } from "./aliases.js";
import { confusionCard } from "./confusion.js";
import { curlCard } from "./curl.js";
import { objectiveCard, scoresCard, tuningCard } from "./curves.js";
import { isUnfinished, progressCard, settled } from "./progress.js";
import { scoringCard } from "./scoring.js";
import { weightsCard } from "./weights.js";

function tiles({ report, cross_validation: validated, classes, feature_names: features }) {
  const tile = (title, value, note) =>
    h("div.tile", {}, h("dt", {}, title), h("dd", {}, h("strong", {}, value), hint(note)));
  const separable = { true: ", separable", false: ", not separable" }[report.separable] ?? "";
  return h(
    "dl.tiles",
    {},
    validated &&
      tile("Cross-validated accuracy", percent(validated.accuracy), `${percent(validated.balanced_accuracy)} balanced`),
    tile(
      "Training accuracy",
      percent(1 - report.errors / report.samples),
      `${plural(report.errors, "error")} in ${plural(report.samples, "row")}`,
    ),
    tile("Features", count(features.length), `${count(classes.length)} classes${separable}`),
    tile("Training time", duration(report.seconds), `${report.solver}, ${plural(report.iterations, "iteration")}`),
    tile("Objective", number(report.objective), report.converged ? "converged" : "not converged"),
  );
}

function optionsCard({ options }) {
  const set = Object.entries(options).filter(([, value]) => value !== null);
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return card(
    "Options",
    h(
      "ul.options",
      {},
      set.map(([name, value]) => h("li", {}, h("code", {}, name), named(text(value)))),
    ),
  );
}

async function download(model) {
  // The text is saved as it came, so that every number keeps its digits.
  const href = URL.createObjectURL(
    new Blob([await send("GET", `models/${model.id}/export`)], { type: "application/json" }),
  );
  h("a", { href, download: `${model.id}.json` }).click();
  URL.revokeObjectURL(href);
}

function readyContent(model, signal, aliasChips) {
  const curl = curlCard(model);
  const showAliases = (names) => {
    fill(
      aliasChips,
      names.map((name) => chip(name, "accent")),
    );
    curl.update({ model: names[0] ?? model.id });
  };
  // An imported model may come without the report of its training.
  const reported = (part) => model.report && part(model);
  return [
    reported(tiles),
    warnings([...model.warnings, ...(model.cross_validation?.warnings ?? [])]),
    h(
      "div.plots",
      {},
      weightsCard(model),
      reported(scoresCard),
      reported(confusionCard),
      reported(objectiveCard),
      model.tuning && tuningCard(model.tuning),
    ),
    scoringCard(model, signal, (record) => curl.update({ records: [record] })),
    h("div.pair", {}, curl, h("div.stack", {}, aliasCard(model, signal, showAliases), optionsCard(model))),
  ];
}

export async function modelView({ name, signal, reload }) {
  const model = await settled(await get(`models/${name}`, signal), signal);
  const [status, aliasChips] = [outcome(), h("span.row")];
  const datasetAddress = model.dataset && `#/datasets/${model.dataset}`;
  const remove = (next) =>
    status.run(async () => {
      await call("DELETE", `models/${model.id}`);
      location.replace(next);
    });
  const title = [model.criterion, model.label && [h("span.faint", {}, " for "), named(model.label)]];
  const details = [
    h("code", {}, model.id),
    model.dataset && h("span", {}, "trained on ", link(datasetAddress, model.dataset)),
    model.parent && h("span", {}, "an update of ", modelLink(model.parent)),
    h("span", {}, moment(model.created_at)),
    aliasChips,
  ];
  if (isUnfinished(model)) {
    const cancel = () => remove(datasetAddress ?? "#/models");
    return [heading(title, details), status, progressCard(model, signal, reload, cancel), warnings(model.warnings)];
  }
  const isReady = model.status === "ready";
  const back = datasetAddress ? [button("Change the settings", () => remove(datasetAddress))] : [];
  return [
    heading(
      title,
      details,
      isReady && button("Export", () => status.run(() => download(model))),
      deleteButton("Delete", "Delete this model?", "This cannot be undone.", () => remove("#/models")),
    ),
    status,
    isReady ? readyContent(model, signal, aliasChips) : card("Training failed", failure(model.error, back)),
  ];
}
