// The form that trains a model: its label, one button, and the settings below them.

import { onlyOnce, post } from "../common/api.js";
import { h } from "../common/dom.js";
import { task } from "../common/task.js";
import { button, card, field, form, row, select } from "../common/widgets.js";
import { remedies } from "./remedies.js";
import { settings } from "./settings.js";

/** Begins a training in `status`, a task, and goes to its model. */
export function startTraining(view, status, criterion, request) {
  const headers = onlyOnce();
  status.change("Starting the training", async (options) => {
    const model = await post(`train/${criterion}`, { ...request, background: true }, { ...options, headers });
    view.go(`#/models/${model.id}`);
  });
}

/** `compare` takes a function that hears of a refusal. */
export function trainingCard(view, dataset, criteria, choices, { compare, readAgain }) {
  const more = settings(dataset, criteria, choices);
  let lastAction;

  function follow({ change, parameters }) {
    if (!change) return readAgain(parameters);
    change();
    choices.changed();
    more.refresh();
    lastAction();
  }

  const status = task(view, (error) =>
    remedies(error, choices, dataset).map((remedy) => button(remedy.text, () => follow(remedy))),
  );

  function train() {
    lastAction = train;
    choices.changed();
    startTraining(view, status, choices.criterion, choices.request());
  }

  function compareAll() {
    lastAction = compareAll;
    status.stop();
    if (entries.reportValidity()) compare((error) => status.change("Comparing", () => Promise.reject(error)));
  }

  const label = select(
    dataset.columns.map(({ name }) => [name, name]),
    choices.label,
    (name) => {
      choices.encode.delete(name);
      choices.label = name;
      choices.changed();
    },
  );
  const entries = form(
    train,
    field("Label", label, "The column that holds the classes."),
    row(h("button.primary", {}, "Train"), button("Compare all criteria", compareAll)),
    status,
    h("hr"),
    more,
  );
  return card("Train", entries);
}
