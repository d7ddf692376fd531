// Models side by side: their figures, on their own held-out rows or on one dataset, and what differs between them.

import { get, post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { count, moment, percent } from "../common/format.js";
import { inOwnWords, notice } from "../common/messages.js";
import { task } from "../common/task.js";
import { card, chip, corner, heading, hint, link, named, row, select, table } from "../common/widgets.js";
import { allDatasets, tagChips, termsOf, titleOfModel } from "../model/facts.js";
import { METRICS } from "../model/report/figures.js";
import { optionsOf } from "../model/report/training.js";
import { hasLearntFrom } from "../model/use/testing.js";

const MOST_TERMS = 5;

function sideBySide(models, lines) {
  const head = (model) => [link(`#/models/${model.id}`, titleOfModel(model)), h("code.hint", {}, model.id)];
  return h("div.side-by-side", { style: { "--columns": models.length + 1 } }, table(["", ...models.map(head)], lines));
}

/** `results` holds an evaluation, an error or nothing for each model. Only on the same rows is there a best. */
function figureLines(results, areComparable) {
  const line = ([key, title, format, isMoreBetter]) => {
    const values = results.map((result) => result?.[key]).filter((value) => typeof value === "number");
    const best =
      areComparable &&
      isMoreBetter !== undefined &&
      new Set(values).size > 1 &&
      Math[isMoreBetter ? "max" : "min"](...values);
    const cell = (result) =>
      typeof result?.[key] === "number" ? row(format(result[key]), result[key] === best && chip("best", "good")) : "–";
    return values.length > 0 && [title, ...results.map(cell)];
  };
  const problems = results.map(
    (result) => result instanceof Error && h("span.problem", {}, inOwnWords(result.message)),
  );
  return [
    ...[
      ["accuracy", "Accuracy", percent, true],
      ["baseline_accuracy", "Baseline", percent],
      ...METRICS,
      ["samples", "Rows", count],
    ].map(line),
    problems.some(Boolean) && ["Not measured", ...problems],
  ].filter(Boolean);
}

function figuresCard(view, models, datasets) {
  const [body, status] = [h("div.stack"), task(view)];

  function show(name) {
    const dataset = datasets.find((each) => each.name === name);
    status.stop();
    if (!dataset) {
      const lines = figureLines(
        models.map((model) => model.cross_validation),
        false,
      );
      return fill(
        body,
        lines.length > 0 && sideBySide(models, lines),
        hint(
          "Each model is measured on the rows that its training held out, if any. ",
          "Choose a dataset to measure all on the same rows.",
        ),
      );
    }
    fill(body);
    status.compute("Testing", async (options) => {
      const results = [];
      for (const { id } of models) {
        const refusal = (error) => (error.status === 422 ? error : Promise.reject(error));
        results.push(await post(`models/${id}/evaluate`, { dataset: name }, options).catch(refusal));
      }
      const flattered = models.filter((model) => hasLearntFrom(model, dataset)).length;
      fill(
        body,
        flattered > 0 &&
          notice("warning", `${flattered} of these models learnt from this very file, which flatters them.`),
        sideBySide(models, figureLines(results, !flattered && models.every(({ label }) => label === models[0].label))),
      );
    });
  }

  const choices = [["", "Held-out rows"], ...datasets.map(({ name }) => [name, name])];
  const choose = (on) => {
    view.remember({ on });
    show(on);
  };
  show(view.recall("on", ""));
  return card("Figures", corner(select(choices, view.recall("on", ""), choose, "Measure on")), status, body);
}

function differencesCard(models, terms) {
  const options = models.map((model) => new Map(optionsOf(model)));
  const titles = [...new Set(options.flatMap((each) => [...each.keys()]))];
  const differing = titles.filter((title) => new Set(options.map((each) => each.get(title))).size > 1);
  const line = (title, cellOf) => [title, ...models.map((model, index) => cellOf(model, index) || "–")];
  return card(
    "Side by side",
    sideBySide(models, [
      line("Table", ({ file_name: file, dataset }) => (file ?? dataset) && named(file ?? dataset)),
      line("Created", (model) => moment(model.created_at)),
      line("Aliases and tags", (model) =>
        row(
          model.aliases.map((alias) => chip(alias, "accent")),
          tagChips(model),
        ),
      ),
      line("Classes", ({ classes }) => count(classes.length)),
      line("Columns", ({ inputs }) => count(inputs.length)),
      line("Terms", (_, index) => count(terms[index].length)),
      line("What matters most", (_, index) =>
        h(
          "ol",
          {},
          terms[index].slice(0, MOST_TERMS).map(({ name }) => h("li", {}, named(name))),
        ),
      ),
      ...differing.map((title) =>
        line(title, (_, index) => options[index].has(title) && named(options[index].get(title))),
      ),
    ]),
    hint("Options that are the same in all are left out."),
  );
}

export async function compareView(view) {
  const ids = view.recall("models", []).filter((id) => /^\w[\w.-]*$/.test(id));
  if (!ids.length) return heading("Compare models", h("span", {}, "Tick some under ", link("#/models", "Models"), "."));
  const [datasets, ...models] = await Promise.all([allDatasets(view), ...ids.map((id) => get(`models/${id}`, view))]);
  const terms = await Promise.all(models.map((model) => termsOf(model, view)));
  return [heading("Compare models"), figuresCard(view, models, datasets), differencesCard(models, terms)];
}
