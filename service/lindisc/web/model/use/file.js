// Scoring a file, and saving the answer.

import { get, query, send } from "../../common/api.js";
import { fill, h } from "../../common/dom.js";
import { listed, number } from "../../common/format.js";
import { linesInput } from "../../common/inputs.js";
import { titleOf, warnings } from "../../common/messages.js";
import {
  button,
  card,
  dropZone,
  field,
  fileButton,
  hint,
  named,
  row,
  save,
  select,
  table,
} from "../../common/widgets.js";
import { fileSender } from "../../data/sender.js";
import { stemOf } from "../../data/storing.js";

const PREVIEW_ROWS = 5;
const PREVIEW_BYTES = 2 ** 17;
const MOST_PREVIEW_COLUMNS = 30;
const REASONS = [undefined, 1, 3, 5].map((amount) => [amount, amount ?? "none"]);

/** The first rows of CSV as the service writes it, each as its cells. A row that is cut short is left out. */
function firstRows(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n)/gy)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== "," && rows.push([]) > PREVIEW_ROWS + 1) break;
  }
  return rows.slice(0, -1).map((cells) => cells.slice(0, MOST_PREVIEW_COLUMNS));
}

async function preview(answer, keptCount) {
  const [header, ...rows] = firstRows(await answer.slice(0, PREVIEW_BYTES).text());
  const isFigure = (text, index) => index > keptCount && /^-?\d+\.\d+(e[-+]?\d+)?$|^-?\de-\d+$/.test(text);
  const cell = (text, index) => (isFigure(text, index) ? number(Number(text)) : named(text));
  return (
    header &&
    h(
      "div.preview",
      {},
      table(
        header.map(named),
        rows.map((cells) => cells.map(cell)),
      ),
      hint("These are its first rows."),
    )
  );
}

export function fileCard(view, model, dataset, schemas) {
  const result = h("div.outcome");
  const wanted = { keep: undefined, explain: 3, probabilities: true };
  const keepInput = linesInput(wanted.keep, (names) => (wanted.keep = names ?? []));
  const keep = (names) => (keepInput.value = (wanted.keep = names).join("\n"));

  async function deliver(file, parameters, options) {
    fill(result);
    const path = `predict/file?${query({ ...parameters, ...wanted, model: model.id })}`;
    const keptCount = wanted.keep?.length ?? 0;
    const reply = await send("POST", path, { ...options, body: file });
    return {
      name: `${stemOf(file.name)}-scored.csv`,
      answer: reply.response,
      cautions: JSON.parse(reply.getResponseHeader("Lindisc-Warnings")) ?? [],
      start: await preview(reply.response, keptCount),
    };
  }

  const newsOf = ({ name, answer }) =>
    h(
      "div.spread.growing",
      {},
      h("span", {}, h("strong", {}, named(name)), " is ready."),
      button("Download", () => save(answer, name), "primary"),
    );
  const ondone = (scored) => fill(result, newsOf(scored), warnings(scored.cautions), scored.start);

  function remediesOf({ code, message, places = [] }, again) {
    const absent = (wanted.keep ?? []).filter(
      (name) => places.some(({ column }) => column === name) || message.includes(`'${name}'`),
    );
    const without = () => {
      keep(wanted.keep.filter((name) => !absent.includes(name)));
      again();
    };
    return code === "unknown_column" && absent.length ? [button(`Score without ${listed(absent)}`, without)] : [];
  }

  // The ids of the training table are likely to be those of this file too.
  const keepIds = ({ columns }) =>
    wanted.keep ?? keep(columns.filter(({ role }) => role === "identifier").map(({ name }) => name));
  if (dataset) get(`datasets/${dataset.name}`, view).then(keepIds, () => {});

  const sender = fileSender(view, schemas, { deliver, ondone, newsOf, remediesOf });
  const settings = h(
    "div.fields",
    {},
    field(titleOf("keep"), keepInput, "Such as an id, to tell the rows apart."),
    field(
      "Reasons for each row",
      select(REASONS, wanted.explain, (amount) => (wanted.explain = amount)),
      "The terms that moved its score most.",
    ),
  );
  const zone = dropZone(
    sender.start,
    hint("Drop a table with the model's columns."),
    row(fileButton("Choose a file to score", sender.start, "primary")),
  );
  return card("Score a file", h("div.pair", {}, settings, zone), sender, result);
}
