// A dataset: how it was read, its columns and first rows, and training on it.

import { call, get } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { plural } from "../common/format.js";
import { specification } from "../common/spec.js";
import {
  busy,
  button,
  card,
  chip,
  deleteButton,
  failure,
  heading,
  hint,
  named,
  outcome,
  table,
  warnings,
} from "../common/widgets.js";
import { choicesFor } from "./choices.js";
import { columnsCard } from "./columns.js";
import { comparisonCard } from "./comparison.js";
import { trainingCard } from "./training.js";
import { sentFiles, uploader } from "./upload.js";

const PREVIEW_ROWS = 8;
const MARKS = { ",": "comma", ";": "semicolon", "\t": "tab", " ": "space", ".": "point" };

function readingChips({ format, compression, separator, decimal, thousands, header, skip_rows, encoding, sheet }) {
  const mark = (character) => MARKS[character] ?? character;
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

function previewCard(dataset, signal) {
  const body = h("div.preview.stack", {}, busy("Loading"));
  const cell = (value) => (value === null ? h("span.hint", {}, "missing") : named(value));
  get(`datasets/${dataset.name}/rows?limit=${PREVIEW_ROWS}`, signal).then(
    ({ columns, rows }) => {
      const cut = columns.length < dataset.columns.length && hint(`The first ${plural(columns.length, "column")}.`);
      fill(
        body,
        table(
          columns.map(named),
          rows.map((cells) => cells.map(cell)),
        ),
        cut,
      );
    },
    (error) => fill(body, failure(error)),
  );
  return card("First rows", body);
}

export async function datasetView({ name, signal, reload }) {
  const [dataset, { criteria, fileParameters }] = await Promise.all([get(`datasets/${name}`, signal), specification()]);
  const choices = choicesFor(dataset, criteria);
  const status = outcome();
  const upload = uploader(fileParameters, signal, reload);
  const sent = sentFiles.get(name);
  const remove = async () => {
    await call("DELETE", `datasets/${name}`);
    sentFiles.delete(name);
    location.hash = "#/";
  };

  const columns = columnsCard(dataset, choices);
  const comparison = comparisonCard(dataset, criteria, choices, signal, (criterion) => training.trainWith(criterion));
  const training = trainingCard(dataset, criteria, choices, signal, {
    onchange: columns.refresh,
    compare: comparison.run,
  });

  const size = `${plural(dataset.rows, "row")}, ${plural(dataset.columns.length, "column")}`;
  return [
    heading(
      name,
      [h("span", {}, size), h("span.row", {}, readingChips(dataset.reading))],
      sent && button("Read differently", () => upload.offer(name, sent.file, sent.parameters)),
      deleteButton("Delete", `Delete the dataset ${name}?`, "The models that were trained on it stay.", () =>
        status.run(remove),
      ),
    ),
    status,
    upload,
    warnings(dataset.warnings),
    h("div.with-side", {}, training, h("div.stack", {}, comparison, columns, previewCard(dataset, signal))),
  ];
}
