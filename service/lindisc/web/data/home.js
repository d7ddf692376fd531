// The first view: a place to drop a file, and the datasets that are there already.

import { get, send } from "../common/api.js";
import { h } from "../common/dom.js";
import { count, moment } from "../common/format.js";
import { paged } from "../common/paged.js";
import { specification } from "../common/spec.js";
import { button, card, fileButton, heading, hint, link, outcome, row, table } from "../common/widgets.js";
import { uploader } from "./upload.js";

/** A valid name that no dataset has, so that dropping a file never replaces one. */
async function freeName(fileName) {
  const taken = new Set((await get("datasets")).items.map(({ name }) => name));
  const plain = fileName
    .replace(/(\.\w{1,8})?(\.gz)?$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  const stem =
    plain
      .match(/[A-Za-z0-9][\w.]*/g)
      ?.join("-")
      .slice(0, 80) ?? "table";
  let name = stem;
  for (let copy = 2; taken.has(name); copy++) name = `${stem}-${copy}`;
  return name;
}

function dropZone(onfile, onexample) {
  const zone = h(
    "div.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: ({ dataTransfer: { files } }) => {
        zone.classList.remove("over");
        if (files.length) onfile(files[0]);
      },
    },
    h("h2", {}, "Drop a table here"),
    hint("CSV or TSV (gzipped too), Excel, Parquet, Arrow or JSON Lines, with a column that holds the classes."),
    row(fileButton("Choose a file", onfile, "primary"), button("Try an example", onexample)),
  );
  return zone;
}

function datasetTable(datasets) {
  const cells = ({ name, rows, created_at }) => [link(`#/datasets/${name}`, name), count(rows), moment(created_at)];
  return table(["Name", "#Rows", "#Stored"], datasets.map(cells));
}

function steps() {
  const step = (title, ...text) => h("li", {}, h("strong", {}, title), hint(text));
  return h(
    "ol.steps",
    {},
    step("Check the table", "See how the file was read, and choose the label and the columns."),
    step("Train or compare", "Fit one criterion, or rank them all by cross-validated accuracy."),
    step(
      "Read the model",
      "See its weights and errors, and score a record. Or draw one in the ",
      link("#/playground", "playground"),
      ".",
    ),
  );
}

export async function homeView({ signal }) {
  const [{ items }, { fileParameters }] = await Promise.all([get("datasets", signal), specification()]);
  const open = (name) => (location.hash = `#/datasets/${name}`);
  const upload = uploader(fileParameters, signal, open);
  const status = outcome();
  const take = async (file) => upload.start(await freeName(file.name), file);
  const takeExample = async () => {
    if (items.some(({ name }) => name === "example")) open("example");
    else await take(new File([await send("GET", "page/example.csv")], "example.csv"));
  };
  items.sort((a, b) => b.created_at.localeCompare(a.created_at));
  return [
    heading(
      "Train a linear discriminant",
      "Send a table, get a small model that you can read, and score with it at once.",
    ),
    dropZone(
      (file) => status.run(() => take(file)),
      () => status.run(takeExample),
    ),
    status,
    upload,
    items.length ? card("Datasets", paged(items, 15, "dataset", datasetTable)) : steps(),
  ];
}
