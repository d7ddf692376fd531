// The columns of a dataset, and which of them to learn from.

import { fill, h } from "../common/dom.js";
import { count, number, plural, shortened } from "../common/format.js";
import { paged } from "../common/paged.js";
import { button, card, chip, named, row, select, table } from "../common/widgets.js";
import { isUsable } from "./choices.js";

const toggle = (set, name, isIn) => (isIn ? set.add(name) : set.delete(name));

function summary({ type, minimum, maximum, mean, distinct, examples, problem }) {
  if (problem) return h("span.problem", {}, problem);
  if (["number", "integer"].includes(type) && typeof mean === "number") {
    const range = `${number(minimum)} to ${number(maximum)}, mean ${number(mean)}`;
    return h("span.hint", {}, minimum === maximum ? `always ${number(minimum)}` : range);
  }
  const values = examples
    .slice(0, 3)
    .map((example) => shortened(example, 20))
    .join(", ");
  return h("span.hint", {}, distinct && `${plural(distinct, "value")}: `, h("bdi", {}, values), distinct > 3 && ", …");
}

export function columnsCard({ columns }, choices) {
  const { excluded, categorical } = choices;
  const tally = h("span.hint", { role: "status" });

  function recount() {
    const others = columns.filter(({ name }) => name !== choices.label);
    fill(tally, `${count(others.filter(({ name }) => !excluded.has(name)).length)} of ${count(others.length)} chosen`);
  }

  function useBox(column) {
    const { name } = column;
    if (name === choices.label) return chip("label", "accent");
    const onchange = ({ target }) => {
      toggle(excluded, name, !target.checked);
      recount();
    };
    const state = { checked: !excluded.has(name), disabled: !isUsable(column) };
    return h("input", { type: "checkbox", "aria-label": `Use ${name}`, ...state, onchange });
  }

  function typeChoice({ name, type }) {
    if (!["number", "integer", "mixed"].includes(type)) return h("span.type", {}, type);
    return select(
      [
        [type, type],
        ["category", "category"],
      ],
      {
        "aria-label": `Type of ${name}`,
        value: categorical.has(name) ? "category" : type,
        onchange: ({ target }) => toggle(categorical, name, target.value === "category"),
      },
    );
  }

  const cells = (column) => [
    useBox(column),
    named(column.name),
    typeChoice(column),
    count(column.missing),
    summary(column),
  ];
  const list = paged(columns, 15, "column", (page) =>
    table(["Use", "Name", "Type", "#Missing", "Values"], page.map(cells)),
  );
  const chooseAll = (text, isUsed) => {
    const choose = () => {
      for (const { name } of list.matching().filter(isUsable)) toggle(excluded, name, !isUsed);
      element.refresh();
    };
    return button(text, choose, "quiet");
  };
  const element = card(
    "Columns",
    h("div.corner", {}, row(tally, chooseAll("All", true), chooseAll("None", false))),
    list,
  );
  element.refresh = () => {
    list.refresh();
    recount();
  };
  recount();
  return element;
}
