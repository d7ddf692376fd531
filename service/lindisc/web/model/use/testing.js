// Measuring a model on a labelled file, or on a dataset. The dataset and its label column are in the address.

import { get, post } from "../../common/api.js";
import { fill, h } from "../../common/dom.js";
import { notice, warnings } from "../../common/messages.js";
import { task } from "../../common/task.js";
import { button, card, dropZone, field, fileButton, hint, named, row, select } from "../../common/widgets.js";
import { fileSender } from "../../data/sender.js";

import { evaluationTiles } from "../report/figures.js";
import { evaluationCards } from "../report/quality.js";

export const hasLearntFrom = ({ digest }, dataset) => Boolean(digest) && digest === dataset.digest;

export function testPanel(view, model, datasets, schemas) {
  const [choosers, result] = [h("div.fields"), h("div.outcome.test-result")];
  const choose = (changes) => {
    view.remember(changes);
    test();
  };
  const dropRows = () => [button("Leave out the rows with no label", () => choose({ unlabelled: "drop" }))];
  const status = task(view, ({ code }) => (code === "missing_label" ? dropRows() : []));

  function showResult(dataset, evaluation) {
    fill(
      result,
      h("h2.only-printed", {}, "Test on ", named(dataset.file_name ?? dataset.name)),
      hasLearntFrom(model, dataset) &&
        notice("warning", "The model learnt from this very file, so these figures flatter it."),
      evaluationTiles(evaluation, "Test accuracy"),
      warnings(evaluation.warnings),
      h("div.plots", {}, evaluationCards(view, model, evaluation, "Test rows")),
    );
  }

  function test() {
    const name = datasets.find((dataset) => dataset.name === view.recall("on", ""))?.name;
    const names = [[undefined, "none chosen"], ...datasets.map((dataset) => [dataset.name, dataset.name])];
    fill(
      choosers,
      field(
        "Dataset",
        select(names, name, (on) => choose({ on, label: undefined })),
      ),
    );
    fill(result);
    if (!name) return status.stop();
    status.compute("Testing", async (options) => {
      const dataset = await get(`datasets/${name}`, options);
      const columns = dataset.columns.map((column) => column.name);
      const label = [view.recall("label", ""), model.label].find((wanted) => columns.includes(wanted));
      const labels = [[undefined, "none chosen"], ...columns.map((column) => [column, column])];
      fill(
        choosers,
        choosers.firstChild,
        field(
          "Label",
          select(labels, label, (chosen) => choose({ label: chosen })),
        ),
      );
      if (label === undefined) return fill(result, notice("warning", "Choose the column that holds the true classes."));
      const request = { dataset: name, label, unlabelled: view.recall("unlabelled", "") || undefined };
      showResult(dataset, await post(`models/${model.id}/evaluate`, request, options));
    });
  }

  const ondone = (dataset) => {
    datasets = [dataset, ...datasets];
    choose({ on: dataset.name, label: undefined });
  };
  const sender = fileSender(view, schemas, { ondone });
  const zone = dropZone(
    sender.start,
    hint("Drop a table with the true classes. It is kept as a dataset."),
    row(fileButton("Choose a file to test on", sender.start, "primary")),
  );
  test();
  return [
    h("div.not-printed", {}, card("Test on other rows", h("div.pair", {}, choosers, zone), sender, status)),
    result,
  ];
}
