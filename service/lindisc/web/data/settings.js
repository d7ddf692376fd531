// The settings of a training that most people leave alone: the criterion and its options, pairs, validation and tags.

import { fill, h } from "../common/dom.js";
import { linesInput } from "../common/inputs.js";
import { inOwnWords, titleOf } from "../common/messages.js";
import { schemaFields } from "../common/schema-form.js";
import { AUTO } from "../common/spec.js";
import { button, checkbox, field, fold, hint, named, select } from "../common/widgets.js";

const COLUMN_DUTIES = {
  group_column: "Rows that share its value, such as those of one customer, are held out together.",
  time_column: "The model is measured on rows later than those that it learnt from.",
  weight_column: "A row of weight 3 counts as three.",
};

function pairFields(names, choices) {
  const list = h("ul.outcome");
  const next = [names[0], names[1] ?? names[0]];
  const set = (pairs) => {
    choices.pairs = pairs;
    for (const name of pairs.flat()) choices.use.set(name, true);
    choices.changed();
    show();
  };
  const line = (pair) =>
    h(
      "li.spread",
      {},
      h("span", {}, named(pair[0]), " × ", named(pair[1])),
      button("Remove", () => set(choices.pairs.filter((other) => other !== pair)), "quiet"),
    );
  const show = () => fill(list, choices.pairs.map(line));
  const side = (title, index) =>
    select(
      names.map((name) => [name, name]),
      next[index],
      (name) => (next[index] = name),
      title,
    );
  const isNew = () => next[0] !== next[1] && !choices.pairs.some((pair) => next.every((name) => pair.includes(name)));
  show();
  return [
    hint("A pair is a term for how two columns act together."),
    list,
    h(
      "div.joined",
      {},
      ["First of the pair", "Second of the pair"].map(side),
      button("Add", () => isNew() && set([...choices.pairs, [...next]])),
    ),
  ];
}

function tagsField(choices) {
  const lines = Object.entries(choices.tags).map((tag) => tag.join(": "));
  const input = linesInput(lines, (entered = []) => {
    choices.tags = Object.fromEntries(
      entered.map((line) => line.match(/^(.*?)\s*(?::\s*(.*))?$/)).map(([, key, value = ""]) => [key, value]),
    );
    choices.changed();
  });
  return field("Tags", input, "Such as “team: risk”. Models can be found by them.");
}

/** An element with `refresh()`, which shows choices that were changed elsewhere. */
export function settings({ columns }, criteria, choices) {
  const names = columns.map(({ name }) => name);
  const [description, own, shared, validation] = [hint(), h("div"), h("div"), h("div.stack")];
  const setter = (key) => (value) => {
    choices[key] = value;
    choices.changed();
  };
  const columnField = ([key, help]) =>
    field(
      titleOf(key),
      select([[undefined, "no column"], ...names.map((name) => [name, name])], choices[key], setter(key)),
      help,
    );

  function refresh() {
    const criterion = criteria.find(({ name }) => name === choices.criterion);
    const isShared = ([option]) => criteria.every(({ options }) => option in options);
    const schemas = (wanted) => Object.fromEntries(Object.entries(criterion.options).filter(wanted));
    // The solver decides which of the other options apply.
    const { solver, ...others } = schemas((entry) => !isShared(entry));
    fill(description, inOwnWords(criterion.description));
    fill(
      own,
      schemaFields({ ...(solver && { solver }), ...others }, choices.ownOptions[criterion.name], choices.changed),
    );
    fill(shared, schemaFields(schemas(isShared), choices.sharedOptions, choices.changed));
    fill(
      validation,
      criterion.name !== AUTO && checkbox("Measure on held-out rows", choices.validates, setter("validates")),
      Object.entries(COLUMN_DUTIES).map(columnField),
    );
  }

  const chooser = select(
    criteria.map(({ name }) => [name, name]),
    choices.criterion,
    (name) => {
      setter("criterion")(name);
      refresh();
    },
  );
  refresh();
  const folds = h(
    "div",
    {},
    fold("Options of this criterion", own),
    fold("Options of every criterion", shared),
    fold("Groups, time and weights", validation),
    fold(
      "Pairs of columns",
      pairFields(
        names.filter((name) => name !== choices.label),
        choices,
      ),
    ),
    fold("Tags", tagsField(choices)),
  );
  return Object.assign(h("div.stack", {}, h("div.field", {}, field("Criterion", chooser), description), folds), {
    refresh,
  });
}
