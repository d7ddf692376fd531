// The columns of a dataset, which of them to learn from, and as what.

import { fill, h } from "../common/dom.js";
import { count, number, plural, shortened } from "../common/format.js";
import { inOwnWords } from "../common/messages.js";
import { paged } from "../common/paged.js";
import { button, card, chip, corner, named, row, select, table } from "../common/widgets.js";
import { isUsable } from "./choices.js";
import { withoutStrays } from "./remedies.js";

const MOST_EXAMPLES = 3;
const ROLES = { index: "row numbers", identifier: "an id", group: "a repeated id", prose: "sentences" };

function examplesOf(values, total = values.length) {
  const shown = values.slice(0, MOST_EXAMPLES).map((value) => shortened(value, 24));
  return [h("bdi", {}, shown.join(" · ")), total > shown.length && " · …"];
}

function summary({ type, minimum, maximum, mean, distinct, examples, problem, strays }, countAsMissing) {
  if (strays?.length) {
    return [
      h("span.problem", {}, "Numbers, and ", examplesOf(strays)),
      button("Count these as missing", countAsMissing, "quiet"),
    ];
  }
  if (problem) return h("span.problem", {}, inOwnWords(problem));
  if (["number", "integer"].includes(type) && typeof mean === "number") {
    const range = `${number(minimum)} to ${number(maximum)}, mean ${number(mean)}`;
    return h("span.hint", {}, minimum === maximum ? `always ${number(minimum)}` : range);
  }
  return h("span.hint", {}, distinct > 0 && `${plural(distinct, "value")}: `, examplesOf(examples, distinct));
}

/** `readAgain` takes parameters with which to read the file again. */
export function columnsCard(view, dataset, choices, readAgain) {
  const { columns } = dataset;
  const tally = h("span.hint", { role: "status" });
  // Each line follows the choices where it stands, so that its controls keep the keyboard's focus.
  let updates = [];

  function useCell(column) {
    const onchange = () => {
      choices.use.set(column.name, box.checked);
      choices.changed();
    };
    const box = h("input", {
      type: "checkbox",
      "aria-label": `Use ${column.name}`,
      disabled: !isUsable(column),
      onchange,
    });
    const duty = chip("", "accent");
    updates.push(() => {
      fill(duty, choices.dutyOf(column));
      [box.checked, box.hidden, duty.hidden] = [choices.isUsed(column), duty.hasChildNodes(), !duty.hasChildNodes()];
    });
    return [box, duty];
  }

  function encodingCell(column) {
    const offered = [undefined, ...choices.encodingsFor(column)];
    const choose = (encoding) => {
      if (encoding) choices.encode.set(column.name, encoding);
      else choices.encode.delete(column.name);
      choices.changed();
    };
    const element = select(
      offered.map((name) => [name, name ?? "automatic"]),
      undefined,
      choose,
      `Treat ${column.name} as`,
    );
    updates.push(() => {
      element.selectedIndex = offered.indexOf(choices.encode.get(column.name));
      element.hidden = offered.length < 3 || ![null, "time"].includes(choices.dutyOf(column));
    });
    return element;
  }

  const cells = (column) => [
    useCell(column),
    [named(column.name), h("span.hint.type", {}, ROLES[column.role] ?? column.type)],
    encodingCell(column),
    column.missing > 0 && count(column.missing),
    summary(column, () => readAgain(withoutStrays(dataset, [column]))),
  ];

  function update() {
    const others = columns.filter((column) => !choices.dutyOf(column));
    fill(tally, `${count(others.filter((column) => choices.isUsed(column)).length)} of ${count(others.length)} chosen`);
    for (const updateLine of updates) updateLine();
  }

  function render(page) {
    updates = [];
    const element = table(["Use", "Name", "Treat as", "#Missing", "Values"], page.map(cells));
    update();
    return element;
  }

  const list = paged(view, { items: columns, noun: "column", size: 15, render });
  const chooseAll = (isUsed) => () => {
    for (const { name } of list.matching()) choices.use.set(name, isUsed);
    choices.changed();
  };
  choices.listen(update);
  update();
  const all = row(tally, button("All", chooseAll(true), "quiet"), button("None", chooseAll(false), "quiet"));
  return card("Columns", corner(all), h("div.columns", {}, list));
}
