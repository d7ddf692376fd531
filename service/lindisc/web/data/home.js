// The first view: a place to drop a file, and the datasets that are there already.

import { get, send } from "../common/api.js";
import { h } from "../common/dom.js";
import { count, moment } from "../common/format.js";
import { paged } from "../common/paged.js";
import { specification } from "../common/spec.js";
import { task } from "../common/task.js";
import { button, card, dropZone, fileButton, heading, hint, link, named, row, table } from "../common/widgets.js";
import { fileSender } from "./sender.js";
import { datasetLink } from "./storing.js";

function datasetsCard(view, datasets) {
  const cells = ({ name, file_name: file, rows, created_at: time }) => [
    datasetLink(name),
    file && named(file),
    count(rows),
    moment(time),
  ];
  const list = paged(view, {
    items: datasets.toSorted((a, b) => b.created_at.localeCompare(a.created_at)),
    noun: "dataset",
    size: 15,
    searchAbove: 1,
    textOf: ({ name, file_name: file }) => `${name} ${file ?? ""}`,
    render: (page) => table(["Name", "File", "#Rows", "#Stored"], page.map(cells)),
  });
  return card("Datasets", h("div.listing", {}, list));
}

function steps() {
  const step = (title, ...text) => h("li", {}, h("strong", {}, title), hint(text));
  return h(
    "ol.steps",
    {},
    step("Pick the label", "Choose the column to predict, and press Train. The rest is chosen for you."),
    step("Read the model", "See what each column does, and how often the model is right on rows that it has not seen."),
    step(
      "Use it",
      "Score a file, or copy the model as SQL. To see how it works, try the ",
      link("#/playground", "playground"),
      ".",
    ),
  );
}

export async function homeView(view) {
  const [{ items }, { fileParameters }] = await Promise.all([get("datasets", view), specification(view)]);
  const status = task(view);
  const sender = fileSender(view, fileParameters, { ondone: ({ name }) => view.go(`#/datasets/${name}`) });
  const takeExample = async (options) => {
    const earlier = items.find(({ file_name: file }) => file === "example.csv");
    if (earlier) return view.go(`#/datasets/${earlier.name}`);
    const { response } = await send("GET", "page/example.csv", options);
    sender.start(new File([response], "example.csv"));
  };
  return [
    heading("From a table to a model", "Send a table, get a model that you can read, and score with it at once."),
    dropZone(
      sender.start,
      h("h2", {}, "Drop a table here"),
      hint("CSV, Excel, Parquet, Arrow, JSON or LIBSVM, with a column that holds the classes."),
      row(
        fileButton("Choose a file", sender.start, "primary"),
        button("Try an example", () => status.load("Fetching the example", takeExample)),
      ),
    ),
    status,
    sender,
    items.length ? datasetsCard(view, items) : steps(),
  ];
}
