// A form that scores one record as it is typed, and shows why. It is built from the model's inputs.

import { get, post } from "../../common/api.js";
import { fill, h, newId } from "../../common/dom.js";
import { numberInput, textInput } from "../../common/inputs.js";
import { latestOnly } from "../../common/latest.js";
import { paged } from "../../common/paged.js";
import { task } from "../../common/task.js";
import { button, card, field, form, hint, named, select } from "../../common/widgets.js";
import { explanation } from "./explanation.js";

const FIELDS_PER_PAGE = 12;
const EXAMPLE_ROWS = 50;
const MOST_IN_A_LIST = 50;

const commonest = (effects) => effects.reduce((best, effect) => (effect.share > best.share ? effect : best));

/** What a column's own term shows of its usual value. */
function typicalValue({ kind }, { slope, levels, curves, influences } = {}) {
  if (levels) return commonest(levels).label;
  const time = curves?.find(({ axis }) => axis === "time")?.points.findLast(({ at }) => at !== null);
  if (time) return new Date(1000 * time.at).toISOString().slice(0, 10);
  if (kind !== "number") return null;
  if (!slope) return curves ? commonest(curves[0].points).at : null;
  // Enough digits to tell the mean from its neighbours, however far from zero they all lie.
  const extra = Math.floor(Math.log10(Math.abs((slope.at * slope.values[0]) / influences[0])));
  return Number(slope.at.toPrecision(Math.min(15, 3 + Math.max(0, extra || 0))));
}

/** The inputs, each with its own `term` if it has one. Of many, the most influential come first. */
function inputsOf({ inputs }, terms) {
  const own = new Map(terms.filter(({ columns }) => columns.length === 1).map((term) => [term.columns[0], term]));
  const all = inputs.map((input) => ({ ...input, term: own.get(input.name) }));
  return all.length > FIELDS_PER_PAGE ? all.sort((a, b) => (b.term?.influence ?? 0) - (a.term?.influence ?? 0)) : all;
}

/** The samples of a request that scores an average record. */
export function averageSamples(model, terms) {
  if (!hasRecords(model)) return { sparse: { indptr: [0, 1], indices: [1], values: [1], width: 2 } };
  return {
    records: [Object.fromEntries(inputsOf(model, terms).map((input) => [input.name, typicalValue(input, input.term)]))],
  };
}

export const hasRecords = ({ inputs }) => inputs.every(({ kind }) => kind !== "sparse");

function fieldFor({ name, kind, term }, value, onvalue, oninvalid) {
  const labelled = (control) => field(named(name), control);
  const levels = term?.levels?.map(({ label }) => label);
  if (kind === "number") return labelled(numberInput(value, "missing", onvalue, oninvalid));
  if (kind === "text") {
    const oninput = ({ target }) => onvalue(target.value);
    return h(
      "div.wide",
      {},
      labelled(h("textarea", { value: value ?? "", rows: 4, placeholder: "Type a message", oninput })),
    );
  }
  if (levels?.length <= MOST_IN_A_LIST) {
    const chosen = value === null ? null : String(value);
    return labelled(
      select(
        [...new Set([...levels, chosen])].map((level) => [level, level ?? "missing"]),
        chosen,
        onvalue,
      ),
    );
  }
  const input = textInput(value, kind === "date" ? "such as 2024-01-31 09:30" : "missing", onvalue);
  const known =
    levels &&
    h(
      "datalist",
      { id: newId() },
      levels.map((level) => h("option", { value: level })),
    );
  if (known) input.setAttribute("list", known.id);
  return [labelled(input), known];
}

/** The first rows of the dataset, as maps. None if its preview lacks one of the model's columns. */
async function exampleRows({ inputs }, dataset, options) {
  const { columns, rows } = await get(`datasets/${dataset.name}/rows?limit=${EXAMPLE_ROWS}`, options);
  if (!inputs.every(({ name }) => columns.includes(name))) return [];
  return rows.map((cells) => new Map(columns.map((name, index) => [name, cells[index]])));
}

/** `onrecord` hears each record that is scored. A record may be private, so it stays out of the address. */
export function recordCard(view, model, terms, dataset, onrecord) {
  const inputs = inputsOf(model, terms);
  const values = new Map(inputs.map((input) => [input.name, typicalValue(input, input.term)]));
  const [result, status] = [h("div.stack.answer"), task(view)];
  const [origin, next] = [hint("This is an average row. Try changing a value."), h("span")];
  let isEdited = false;

  const isReadable = () => !entry.querySelector(":invalid");
  const score = latestOnly(() =>
    status.load("Scoring", async (options) => {
      const record = Object.fromEntries(values);
      onrecord(record);
      const prediction = await post(
        "predict",
        { model: model.id, records: [record], probabilities: true, explain: true },
        options,
      );
      fill(result, isReadable() && explanation(model, prediction));
    }),
  );

  function inputField(input) {
    const onvalue = (value = null) => {
      values.set(input.name, value);
      fill(origin, "Your own record. The answer follows as you type.");
      isEdited = true;
      score();
    };
    return fieldFor(input, values.get(input.name), onvalue, () => fill(result));
  }

  function offer(rows) {
    let position = -1;
    const takeNext = () => {
      position = (position + 1) % rows.length;
      for (const name of values.keys()) values.set(name, rows[position].get(name));
      const label = rows[position].get(model.label) ?? null;
      const known = label !== null && [", labelled ", h("strong", {}, named(label))];
      fill(origin, `Row ${position + 1} of the table`, known, ". Try changing a value.");
      fields.refresh();
      score();
    };
    fill(next, button("Next row", takeNext, "quiet"));
    if (!isEdited) takeNext();
  }

  const render = (page) => h("div.fields", {}, page.map(inputField));
  const fields = paged(view, { items: inputs, noun: "column", size: FIELDS_PER_PAGE, render });
  const order = inputs.length > FIELDS_PER_PAGE && hint("The columns that matter most come first.");
  const entry = form(score, h("div.origin", {}, origin, next), fields, order);
  score();
  // The average row serves as well, if the table's cannot be had.
  if (dataset)
    exampleRows(model, dataset, view).then(
      (rows) => rows.length && offer(rows),
      () => {},
    );
  return card("Score a record", h("div.pair", {}, entry, h("div.stack.live", {}, status, result)));
}
