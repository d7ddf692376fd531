// A dataset: how it was read, its columns and first rows, and training on it.

import { get, remove } from "../common/api.js";
import { confirm } from "../common/dialog.js";
import { h } from "../common/dom.js";
import { plural } from "../common/format.js";
import { warnings } from "../common/messages.js";
import { specification } from "../common/spec.js";
import { loaded, task } from "../common/task.js";
import { button, card, chip, heading, hint, named, table } from "../common/widgets.js";
import { choicesFor } from "./choices.js";
import { columnsCard } from "./columns.js";
import { comparisonCard } from "./comparison.js";
import { fileSender } from "./sender.js";
import { sentFiles, storeAgain } from "./storing.js";
import { trainingCard } from "./training.js";

const PREVIEW_ROWS = 8;
const MARKS = { ",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space", ".": "point" };
const mark = (character) => MARKS[character] ?? character;

function readingChips({ format, compression, separator, decimal, thousands, header, skip_rows, encoding, sheet }) {
  const facts = [
    format,
    compression,
    encoding,
    sheet && `sheet: ${sheet}`,
    separator && `separator: ${mark(separator)}`,
    decimal && `decimal: ${mark(decimal)}`,
    thousands && `thousands: ${mark(thousands)}`,
    typeof header === "boolean" && (header ? "first row: names" : "no header"),
    skip_rows && `${plural(skip_rows, "line")} skipped`,
  ];
  return facts.filter(Boolean).map((fact) => chip(fact));
}

function previewCard(view, dataset) {
  const absence = (index) => (dataset.columns[index].type === "sparse" ? "not shown" : "missing");
  const cell = (value, index) => (value === null ? h("span.hint", {}, absence(index)) : named(value));
  const preview = loaded(view, async (options) => {
    const { columns, rows } = await get(`datasets/${dataset.name}/rows?limit=${PREVIEW_ROWS}`, options);
    return [
      table(
        columns.map(named),
        rows.map((cells) => cells.map(cell)),
      ),
      columns.length < dataset.columns.length && hint(`The first ${plural(columns.length, "column")}.`),
    ];
  });
  return card("First rows", h("div.preview", {}, preview));
}

/** A function that reads the file again with changed parameters, or else offers them. It has an `element`. */
function rereader(view, dataset, schemas) {
  const { reading } = dataset;
  const sender = fileSender(view, schemas, {
    deliver: (...sent) => storeAgain(dataset, ...sent),
    ondone: ({ name }) => (name === dataset.name ? view.reload() : view.go(`#/datasets/${name}`)),
  });
  const sent = sentFiles.get(dataset.name);
  const asRead = Object.entries({ ...reading, separator: mark(reading.separator), decimal: mark(reading.decimal) });
  const { file, parameters } =
    sent?.storedAt === dataset.created_at
      ? sent
      : { parameters: Object.fromEntries(asRead.filter(([name, value]) => name in schemas && value !== null)) };
  const offer = { name: dataset.file_name ?? dataset.name, file, parameters, choices: { sheet: reading.sheets } };

  function readAgain(changes) {
    const changed = { ...parameters, ...changes };
    if (!changes) sender.offer({ ...offer, parameters: { missing_values: reading.missing_values, ...parameters } });
    else if (file) sender.start(file, changed, offer.choices);
    // A reload has let go of the file.
    else sender.offer({ ...offer, parameters: changed, reason: "That takes another reading of the file." });
  }
  return Object.assign(readAgain, { element: sender });
}

export async function datasetView(view, name) {
  const [dataset, spec] = await Promise.all([get(`datasets/${name}`, view), specification(view)]);
  const choices = choicesFor(view, dataset, spec);
  const status = task(view);
  const readAgain = rereader(view, dataset, spec.fileParameters);
  const comparison = comparisonCard(view, dataset, spec.criteria, choices);
  const training = trainingCard(view, dataset, spec.criteria, choices, { compare: comparison.run, readAgain });

  const question = {
    title: `Delete the dataset ${name}?`,
    content: h("p", {}, "The models that were trained on it stay."),
    accept: "Delete",
    kind: "danger",
  };
  const erase = () =>
    status.change(`Deleting ${name}`, async (options) => {
      await remove(`datasets/${name}`, options);
      sentFiles.delete(name);
      view.giveWayTo("#/");
    });

  const details = [
    dataset.file_name && named(dataset.file_name),
    h("span", {}, `${plural(dataset.rows, "row")}, ${plural(dataset.columns.length, "column")}`),
    h("span.row", {}, readingChips(dataset.reading)),
  ];
  const tables = [comparison, columnsCard(view, dataset, choices, readAgain), previewCard(view, dataset)];
  return [
    heading(
      name,
      details,
      !dataset.source && button("Read differently", () => readAgain()),
      button("Delete", () => confirm(view, question, erase)),
    ),
    status,
    readAgain.element,
    warnings(dataset.warnings),
    h("div.with-side", {}, training, h("div.stack", {}, tables)),
  ];
}
