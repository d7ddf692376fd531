// The model as one SELECT.

import { query, send } from "../../common/api.js";
import { copyable } from "../../common/copy.js";
import { h } from "../../common/dom.js";
import { textInput } from "../../common/inputs.js";
import { latestOnly } from "../../common/latest.js";
import { task } from "../../common/task.js";
import { card, field, hint, select } from "../../common/widgets.js";

const NAMES = { duckdb: "DuckDB", sqlite: "SQLite", postgresql: "PostgreSQL" };

export function sqlCard(view, model, dialects) {
  const [status, { text, controls, show }] = [task(view), copyable()];
  const usualTable = model.dataset ?? "samples";
  const wanted = () => ({ dialect: view.recall("dialect", dialects[0]), table: view.recall("table", usualTable) });

  const write = latestOnly(() =>
    status.load("Writing the SQL", async (options) => {
      try {
        const { response } = await send(
          "GET",
          `models/${model.id}/export?${query({ format: "sql", ...wanted() })}`,
          options,
        );
        show(await response.text());
      } catch (error) {
        show("");
        throw error;
      }
    }),
  );
  const setter = (key) => (value) => {
    view.remember({ [key]: value });
    write();
  };

  write();
  return card(
    "SQL",
    controls,
    hint("This scores the rows of a table where they lie."),
    h(
      "div.fields",
      {},
      field(
        "Database",
        select(
          dialects.map((name) => [name, NAMES[name] ?? name]),
          wanted().dialect,
          setter("dialect"),
        ),
      ),
      field("Table", textInput(wanted().table, usualTable, setter("table"))),
    ),
    h("div.stack.live", {}, status, h("div.answer", {}, text)),
  );
}
