// The form that trains a model: its label, criterion and options, and ways out of a refusal.

import { post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { shortened } from "../common/format.js";
import { loadPlotly } from "../common/plot.js";
import { schemaFields } from "../common/schema-form.js";
import { button, card, field, form, hint, outcome, select } from "../common/widgets.js";
import { optionsFor, sampleSet } from "./choices.js";

const fold = (title, body) => h("details", {}, h("summary", {}, title), body);

/** Pairs of a button's text and the change of choices that answers this error. */
function remedies(error, choices, columns) {
  if (error.code === "ambiguous_case") {
    return [
      ["They are one value", () => (choices.sharedOptions.ignore_case = true)],
      ["They are different", () => (choices.sharedOptions.ignore_case = false)],
    ];
  }
  const blamed = new Set(error.places?.map(({ column }) => column));
  const wrong = columns.filter(({ name }) => blamed.has(name) && name !== choices.label);
  const mixed = wrong.filter(({ type }) => type === "mixed");
  const subject = (some) => (some.length > 1 ? `these ${some.length} columns` : `“${shortened(some[0].name, 20)}”`);
  const addTo = (set, some) => () => some.forEach(({ name }) => set.add(name));
  const isAboutLabel = blamed.has(choices.label) && error.message.includes("categorical");
  return [
    wrong.length && [`Leave out ${subject(wrong)}`, addTo(choices.excluded, wrong)],
    mixed.length && [`Treat ${subject(mixed)} as categories`, addTo(choices.categorical, mixed)],
    isAboutLabel && ["Take the labels as they are written", () => choices.categorical.add(choices.label)],
  ].filter(Boolean);
}

export function trainingCard({ columns }, criteria, choices, signal, { onchange, compare }) {
  const [description, ownFields, sharedFields] = [hint(), h("div"), h("div")];
  let lastAction;

  const status = outcome((error) =>
    remedies(error, choices, columns).map(([text, change]) =>
      button(text, () => {
        change();
        showOptions();
        onchange();
        lastAction();
      }),
    ),
  );

  function showOptions() {
    const criterion = criteria.find(({ name }) => name === choices.criterion);
    const isShared = ([option]) => criteria.every(({ options }) => option in options);
    const schemas = (wanted) => Object.fromEntries(Object.entries(criterion.options).filter(wanted));
    // The solver decides which of the other options apply.
    const { solver, ...own } = schemas((entry) => !isShared(entry));
    fill(description, criterion.description);
    fill(ownFields, schemaFields({ ...(solver && { solver }), ...own }, choices.ownOptions[criterion.name]));
    fill(sharedFields, schemaFields(schemas(isShared), choices.sharedOptions));
  }

  function train() {
    lastAction = train;
    const request = { ...sampleSet(choices), options: optionsFor(choices, choices.criterion), background: true };
    status.run(async () => {
      const model = await post(`train/${choices.criterion}`, request);
      if (!signal.aborted) location.hash = `#/models/${model.id}`;
    }, "Checking the table");
    // It loads while the server works. If that fails, the model's plots try again and say so.
    loadPlotly().catch(() => {});
  }

  function compareAll() {
    lastAction = compareAll;
    if (settings.reportValidity()) compare((error) => status.run(() => Promise.reject(error)));
    fill(status);
  }

  const label = select(
    columns.map(({ name }, index) => [index, shortened(name, 60)]),
    {
      value: columns.findIndex(({ name }) => name === choices.label),
      onchange: () => {
        choices.label = columns[label.value].name;
        onchange();
      },
    },
  );
  const criterion = select(
    criteria.map(({ name }) => [name, name]),
    {
      value: choices.criterion,
      onchange: () => {
        choices.criterion = criterion.value;
        showOptions();
      },
    },
  );
  const settings = form(
    train,
    field("Label", label, "The column that holds the classes."),
    h("div.field", {}, field("Criterion", criterion), description),
    h("div", {}, fold("Options of this criterion", ownFields), fold("Options of every criterion", sharedFields)),
    h("div.row.in-reach", {}, h("button.primary", {}, "Train"), button("Compare all criteria", compareAll)),
    status,
  );
  showOptions();

  const element = card("Train", settings);
  element.trainWith = (name) => {
    criterion.value = choices.criterion = name;
    showOptions();
    settings.requestSubmit();
  };
  return element;
}
