// The stored models and their aliases.

import { call, get } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { count, moment, percent } from "../common/format.js";
import {
  button,
  card,
  chip,
  empty,
  fileButton,
  heading,
  hint,
  link,
  named,
  outcome,
  row,
  table,
} from "../common/widgets.js";
import { aliasActions, modelLink } from "./aliases.js";

const PAGE = "models?limit=50";

function modelCells({
  id,
  aliases,
  criterion,
  status,
  dataset,
  label,
  classes,
  features,
  errors,
  samples,
  created_at,
}) {
  return [
    row(
      modelLink(id),
      aliases.map((alias) => chip(alias, "accent")),
    ),
    criterion,
    dataset ? named(dataset) : "–",
    label ? named(label) : "–",
    count(classes.length),
    status === "ready" ? count(features) : "–",
    samples ? percent(1 - errors / samples) : chip(status, { ready: "good", failed: "error" }[status] ?? "warning"),
    moment(created_at),
  ];
}

function modelsCard(firstPage, signal) {
  const titles = ["Model", "Criterion", "Dataset", "Label", "#Classes", "#Features", "#Training accuracy", "#Created"];
  const [body, status, models] = [h("div.stack.unbroken"), outcome(), []];
  function add({ items, next }) {
    models.push(...items);
    const more = () => status.run(async () => add(await get(`${PAGE}&cursor=${next}`, signal)), "Loading");
    fill(body, table(titles, models.map(modelCells)), next && row(button("Show older models", more)));
  }
  add(firstPage);
  return card("Newest first", body, status);
}

export async function modelsView({ signal, reload }) {
  const [page, aliases] = await Promise.all([get(PAGE, signal), get("aliases", signal)]);
  const status = outcome();
  const importFile = async (file) => {
    const model = await call("POST", "models/import", { body: file });
    location.hash = `#/models/${model.id}`;
  };
  const aliasCells = (alias) => [
    chip(alias.name, "accent"),
    modelLink(alias.model),
    moment(alias.moved_at),
    aliasActions(alias, status, reload),
  ];
  const nothing = empty(
    h("h2", {}, "No models yet"),
    hint(link("#/", "Choose a table"), " to train one, or import one that was exported."),
  );
  return [
    heading(
      "Models",
      "A model never changes. An alias is a stable name that you move from one model to the next.",
      fileButton("Import", (file) => status.run(() => importFile(file), "Importing")),
    ),
    status,
    aliases.items.length > 0 &&
      card("Aliases", h("div.unbroken", {}, table(["Alias", "Model", "Since", "#"], aliases.items.map(aliasCells)))),
    page.items.length ? modelsCard(page, signal) : h("div.card", {}, nothing),
  ];
}
