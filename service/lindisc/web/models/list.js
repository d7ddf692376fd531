// The stored models, to search, sort and choose for a comparison, and their aliases.

import { call, get, onlyOnce, query } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { count, moment, number, percent } from "../common/format.js";
import { paged } from "../common/paged.js";
import { task } from "../common/task.js";
import { addressOf } from "../common/view.js";
import {
  button,
  card,
  chip,
  corner,
  empty,
  fileButton,
  heading,
  hint,
  link,
  named,
  row,
  select,
  table,
} from "../common/widgets.js";
import { aliasActions } from "../model/aliases.js";
import { modelLink, tagChips, titleOfModel } from "../model/facts.js";

const AT_ONCE = 10_000;
const NOT_AN_EXPORT = "This is not an exported model.";
const ROWS = { held_out: "held out", training: "training rows only", update: "update's rows only" };

// A figure that was not measured on held-out rows promises nothing, so it ranks below all that were.
const heldOut = ({ figure }, key) => (figure?.measured_on === "held_out" ? figure[key] : null);
const byText = (key) => (a, b) => (key(a) ?? "").localeCompare(key(b) ?? "");
const sourceOf = ({ file_name: file, dataset }) => file ?? dataset;
const ORDERS = {
  newest: ["Newest first", () => 0],
  oldest: ["Oldest first", byText((model) => model.created_at)],
  accuracy: ["Best held-out accuracy", (a, b) => (heldOut(b, "accuracy") ?? -1) - (heldOut(a, "accuracy") ?? -1)],
  loss: ["Least held-out log loss", (a, b) => (heldOut(a, "log_loss") ?? 1e9) - (heldOut(b, "log_loss") ?? 1e9)],
  label: ["By label", byText((model) => model.label)],
  table: ["By table", byText(sourceOf)],
};

function textOf({ id, aliases, criterion, dataset, file_name: file, label, status, tags }) {
  return [
    id,
    ...aliases,
    criterion,
    dataset,
    file,
    label,
    status,
    ...Object.entries(tags).map((tag) => tag.join(":")),
  ].join(" ");
}

function accuracyCell({ figure, status }) {
  if (!figure) return chip(status, { ready: "good", failed: "error" }[status] ?? "warning");
  const note = figure.measured_on === "held_out" ? "span.hint" : "span.caveat";
  return [h("strong", {}, percent(figure.accuracy)), " ", h(note, {}, ROWS[figure.measured_on])];
}

async function newestModels(most, options) {
  const models = [];
  for (let cursor; ;) {
    const { items, next } = await get(`models?${query({ limit: 1000, cursor })}`, options);
    models.push(...items);
    if (!next || models.length >= most) return { models, hasMore: Boolean(next) };
    cursor = next;
  }
}

function modelsCard(view, { models, hasMore }) {
  const chosen = new Set(view.recall("chosen", []).filter((id) => models.some((model) => model.id === id)));
  const [body, comparing] = [h("div.listing"), row()];

  function offerComparison() {
    const compare = () => view.go(addressOf("compare", { models: [...chosen] }));
    fill(
      comparing,
      chosen.size > 1
        ? button(`Compare ${chosen.size} models`, compare, "primary")
        : hint("Tick two or more to compare them."),
    );
  }

  function chooseBox({ id, status }) {
    const onchange = ({ target }) => {
      chosen[target.checked ? "add" : "delete"](id);
      view.remember({ chosen: chosen.size ? [...chosen] : undefined });
      offerComparison();
    };
    return h("input", {
      type: "checkbox",
      "aria-label": `Compare ${id}`,
      checked: chosen.has(id),
      disabled: status !== "ready",
      onchange,
    });
  }

  const cells = (model) => [
    chooseBox(model),
    [
      row(
        link(`#/models/${model.id}`, titleOfModel(model)),
        model.aliases.map((alias) => chip(alias, "accent")),
        tagChips(model),
      ),
      h("code.hint", {}, model.id),
    ],
    sourceOf(model) && named(sourceOf(model)),
    accuracyCell(model),
    model.figure && percent(model.figure.baseline_accuracy),
    heldOut(model, "log_loss") !== null && number(model.figure.log_loss),
    moment(model.created_at),
  ];
  const render = (page) =>
    table(["", "Model", "Table", "Accuracy", "#Baseline", "#Log loss", "#Created"], page.map(cells));
  const order = () => (Object.hasOwn(ORDERS, view.recall("sort", "")) ? view.recall("sort", "") : "newest");
  const show = () =>
    fill(
      body,
      paged(view, {
        items: models.toSorted(ORDERS[order()][1]),
        noun: "model",
        size: 25,
        searchAbove: 0,
        textOf,
        render,
      }),
    );
  const sort = (key) => {
    view.remember({ sort: key, "from-model": undefined });
    show();
  };
  const loadOlder = () => {
    view.remember({ most: models.length + AT_ONCE });
    view.reload();
  };

  show();
  offerComparison();
  return card(
    "Stored models",
    corner(
      select(
        Object.entries(ORDERS).map(([key, [text]]) => [key, text]),
        order(),
        sort,
        "Sort",
      ),
    ),
    body,
    hasMore && row(hint(`These are the newest ${count(models.length)}.`), button("Add older models", loadOlder)),
    h("div.in-reach", {}, comparing),
  );
}

function aliasesCard(view, first) {
  const body = h("div.listing");
  const { status, buttonsOf } = aliasActions(view, async (options) => show((await get("aliases", options)).items));
  const cells = (alias) => [
    chip(alias.name, "accent"),
    modelLink(alias.model),
    moment(alias.moved_at),
    buttonsOf(alias),
  ];
  const show = (aliases) =>
    fill(body, aliases.length ? table(["Alias", "Model", "Since", "#"], aliases.map(cells)) : hint("There are none."));
  show(first);
  return card("Aliases", body, status);
}

function importer(view) {
  const status = task(view, ({ isPassing }) => (isPassing ? [] : fileButton("Choose another file", importFile)));

  function importFile(file) {
    const headers = { ...onlyOnce(), "Content-Type": "application/json" };
    status.change(`Importing ${file.name}`, async (options) => {
      try {
        view.go(`#/models/${(await call("POST", "models/import", { ...options, headers, body: file })).id}`);
      } catch (error) {
        throw error.message.startsWith(NOT_AN_EXPORT)
          ? new Error(`${NOT_AN_EXPORT} Choose one that Export has saved.`)
          : error;
      }
    });
  }

  return { status, importButton: fileButton("Import", importFile) };
}

export async function modelsView(view) {
  const [found, aliases] = await Promise.all([newestModels(view.recall("most", AT_ONCE), view), get("aliases", view)]);
  const { status, importButton } = importer(view);
  const nothing = empty(
    h("h2", {}, "No models yet"),
    hint(link("#/", "Choose a table"), " to train one, or import one that was exported."),
  );
  return [
    heading(
      "Models",
      "A model never changes. An alias is a stable name that you move from one model to the next.",
      importButton,
    ),
    status,
    aliases.items.length > 0 && aliasesCard(view, aliases.items),
    found.models.length ? modelsCard(view, found) : h("div.card", {}, nothing),
  ];
}
