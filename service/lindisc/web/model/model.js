// One model: its report, and what can be done with it.

import { get, remove, send } from "../common/api.js";
import { confirm } from "../common/dialog.js";
import { fill, h } from "../common/dom.js";
import { moment } from "../common/format.js";
import { failure, warnings } from "../common/messages.js";
import { specification } from "../common/spec.js";
import { tabs } from "../common/tabs.js";
import { task } from "../common/task.js";
import { button, card, chip, heading, link, named, save } from "../common/widgets.js";
import { lastAddress } from "../data/choices.js";
import { aliasCard, rollbacksLost } from "./aliases.js";
import { allDatasets, datasetOf, modelLink, ruleOf, tagChips, termsOf, titleOfModel } from "./facts.js";
import { isUnfinished, progressCard, settled } from "./progress.js";
import { reportPanel } from "./report/report.js";
import { curlCard } from "./use/curl.js";
import { fileCard } from "./use/file.js";
import { averageSamples, hasRecords, recordCard } from "./use/record.js";
import { sqlCard } from "./use/sql.js";
import { testPanel } from "./use/testing.js";

function origins(model, dataset) {
  const source = model.file_name ?? model.dataset;
  const rule = ruleOf(model);
  return [
    h("code", {}, model.id),
    source && h("span", {}, "trained on ", dataset ? link(lastAddress(dataset.name), named(source)) : named(source)),
    model.parent && h("span", {}, "made from ", modelLink(model.parent)),
    h("span", {}, moment(model.created_at)),
    h("span.row", {}, rule && chip(rule, "warning"), tagChips(model)),
  ];
}

function deleteButton(view, model, status) {
  const erase = () =>
    status.change(`Deleting ${model.id}`, async (options) => {
      await remove(`models/${model.id}`, options);
      view.giveWayTo("#/models");
    });
  const ask = async (options) => {
    const content = [h("p", {}, titleOfModel(model), " is gone for good."), await rollbacksLost(model, options)];
    confirm(view, { title: `Delete ${model.id}?`, content, accept: "Delete", kind: "danger" }, erase);
  };
  return button("Delete", () => status.load("Looking at the aliases", ask));
}

async function panels(view, model, datasets, showAliases) {
  const [terms, { fileParameters, dialects }] = await Promise.all([termsOf(model, view), specification(view)]);
  const dataset = datasetOf(model, datasets);
  const curl = curlCard(model);
  const onaliases = (names) => {
    showAliases(names);
    curl.update({ model: names[0] ?? model.id });
  };
  curl.update(averageSamples(model, terms));
  return tabs(view, {
    Report: () => reportPanel(view, model, terms),
    Test: () => testPanel(view, model, datasets, fileParameters),
    Score: () => [
      hasRecords(model) && recordCard(view, model, terms, dataset, (record) => curl.update({ records: [record] })),
      fileCard(view, model, dataset, fileParameters),
    ],
    Deploy: () => [aliasCard(view, model, onaliases), h("div.pair", {}, sqlCard(view, model, dialects), curl)],
  });
}

export async function modelView(view, name) {
  const [model, datasets] = await Promise.all([
    get(`models/${name}`, view).then((first) => settled(first, view)),
    allDatasets(view),
  ]);
  const dataset = datasetOf(model, datasets);
  const [status, aliasChips] = [task(view), h("span.row")];
  const showAliases = (names) =>
    fill(
      aliasChips,
      names.map((alias) => chip(alias, "accent")),
    );
  const head = (...actions) => [heading(titleOfModel(model), [origins(model, dataset), aliasChips], actions), status];
  const back = dataset ? lastAddress(dataset.name) : "#/models";
  showAliases(model.aliases);

  if (isUnfinished(model)) return [head(), progressCard(view, model, back), warnings(model.warnings)];
  if (model.status !== "ready") {
    const buttons = dataset ? [button("Change the settings", () => view.go(back))] : [];
    return [head(deleteButton(view, model, status)), card("Training failed", failure(model.error, [], buttons))];
  }
  const download = async (options) =>
    save((await send("GET", `models/${model.id}/export`, options)).response, `${model.id}.json`);
  return [
    head(
      button("Print", () => print()),
      button("Export", () => status.compute("Exporting", download)),
      deleteButton(view, model, status),
    ),
    await panels(view, model, datasets, showAliases),
  ];
}
