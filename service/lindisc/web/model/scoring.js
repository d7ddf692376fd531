// A form that scores one record as it is typed, and shows why.

import { get, post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { shortened } from "../common/format.js";
import { latestOnly } from "../common/latest.js";
import { paged } from "../common/paged.js";
import { busy, button, card, failure, field, form, hint, named, select } from "../common/widgets.js";
import { explanation } from "./explanation.js";
import { scaledWeights } from "./weights.js";

const FIELDS_PER_PAGE = 12;
const EXAMPLE_ROWS = 50;

function typicalValue({ levels, shares, mean, deviation }) {
  if (levels) return levels[shares.indexOf(Math.max(...shares))];
  // Enough digits to tell the mean from its neighbours, however far from zero they all lie.
  const extra = mean && deviation ? Math.log10(Math.abs(mean) / deviation) : 1;
  return Number(mean.toPrecision(Math.min(15, 3 + Math.max(0, Math.floor(extra)))));
}

function byInfluence(model) {
  const influence = new Map(model.columns.map((column) => [column, 0]));
  for (const weights of model.weights.slice(0, 20)) {
    for (const { column, value } of scaledWeights(model, weights))
      influence.set(column, influence.get(column) + value ** 2);
  }
  return model.columns.toSorted((a, b) => influence.get(b) - influence.get(a));
}

/** The first rows of the model's dataset, as maps. None if it is gone, or its preview lacks one of the columns. */
async function exampleRows({ dataset, columns: needed }, signal) {
  if (!dataset || !(await get("datasets", signal)).items.some(({ name }) => name === dataset)) return [];
  const { columns, rows } = await get(`datasets/${dataset}/rows?limit=${EXAMPLE_ROWS}`, signal);
  if (!needed.every(({ name }) => columns.includes(name))) return [];
  return rows.map((cells) => new Map(columns.map((name, index) => [name, cells[index]])));
}

function controlFor({ levels }, value, onvalue) {
  if (!levels) {
    const oninput = ({ target }) => onvalue(target.value === "" ? null : target.valueAsNumber);
    return h("input", { type: "number", step: "any", placeholder: "missing", value: value ?? "", oninput });
  }
  const options = levels.includes(String(value)) ? levels : [...levels, value];
  return select(
    options.map((level, index) => [index, shortened(String(level ?? "missing"), 60)]),
    {
      value: options.findIndex((level) => String(level) === String(value)),
      onchange: ({ target }) => onvalue(options[target.value]),
    },
  );
}

/** `onrecord` hears each record that is scored. */
export function scoringCard(model, signal, onrecord) {
  const values = new Map(model.columns.map((column) => [column.name, typicalValue(column)]));
  const [result, status] = [explanation(model), h("div.outcome", {}, busy("Scoring"))];
  const [origin, next] = [hint("This is an average row. Try changing a value."), h("span")];
  let isEdited = false;

  const score = latestOnly(async () => {
    const record = Object.fromEntries(values);
    onrecord(record);
    try {
      result.show(
        await post("predict", { model: model.id, records: [record], probabilities: true, explain: true }, signal),
      );
      fill(status);
    } catch (error) {
      result.hidden = true;
      fill(status, failure(error));
    }
  });

  function columnField(column) {
    const control = controlFor(column, values.get(column.name), (value) => {
      values.set(column.name, value);
      if (!isEdited) fill(origin, "Your own record. The answer follows as you type.");
      isEdited = true;
      score();
    });
    return field(named(column.name), control);
  }

  function offer(rows) {
    let position = -1;
    const takeNext = () => {
      position = (position + 1) % rows.length;
      for (const name of values.keys()) values.set(name, rows[position].get(name));
      const label = rows[position].get(model.label) ?? null;
      const known = label !== null && [", labelled ", h("strong", {}, named(label))];
      fill(origin, `Row ${position + 1} of the table`, known, ". Try changing a value.");
      isEdited = false;
      inputs.refresh();
      score();
    };
    fill(next, button("Next row", takeNext, "quiet"));
    if (!isEdited) takeNext();
  }

  const columns = model.columns.length > FIELDS_PER_PAGE ? byInfluence(model) : model.columns;
  const inputs = paged(columns, FIELDS_PER_PAGE, "column", (page) => h("div.fields", {}, page.map(columnField)));
  const order = columns !== model.columns && hint("The columns that matter most come first.");
  score();
  // The average row serves as well, if the table's cannot be had.
  exampleRows(model, signal).then(
    (rows) => rows.length && offer(rows),
    () => {},
  );
  const entry = form(score, h("div.origin", {}, origin, next), inputs, order);
  return card("Score a record", h("div.pair", {}, entry, h("div.stack", {}, status, result)));
}
