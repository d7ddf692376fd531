// Pointing an alias at a model, rolling it back and removing it.

import { call, get, post } from "../common/api.js";
import { fill, h, newId } from "../common/dom.js";
import { button, card, chip, deleteButton, dialog, form, hint, link, outcome, row } from "../common/widgets.js";

export const modelLink = (id) => link(`#/models/${id}`, h("code", {}, id));

export function aliasActions({ name, model, history }, status, onchange) {
  const earlier = history.find((move) => move.model !== model)?.model;
  const change = (action) =>
    status.run(async () => {
      await action();
      await onchange();
    });
  const rollBack = async () => {
    const consequence = h("p", {}, "From now on, its callers are scored by ", h("code", {}, earlier), ".");
    if (await dialog(`Roll back ${name}?`, consequence, "Roll back", "primary"))
      change(() => post(`aliases/${name}/rollback`));
  };
  const remove = () => change(() => call("DELETE", `aliases/${name}`));
  return row(
    earlier && button("Roll back", rollBack),
    deleteButton("Remove", `Remove the alias ${name}?`, "Calls that use it will fail. Its models stay.", remove),
  );
}

/** `onchange` hears the names of the aliases that point to the model. */
export function aliasCard(model, signal, onchange) {
  const [list, known, status] = [h("div.outcome"), h("datalist", { id: newId() }), outcome()];
  const input = h("input", {
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}",
    title: "Letters, digits, dots, dashes and underscores",
    placeholder: "production",
    list: known.id,
    "aria-label": "Alias",
  });
  let aliases = [];

  async function refresh() {
    aliases = (await get("aliases", signal)).items;
    const isHere = (move) => move.model === model.id;
    const line = (alias) =>
      isHere(alias)
        ? h("div.spread", {}, chip(alias.name, "accent"), aliasActions(alias, status, refresh))
        : row(chip(alias.name), hint("has moved on to ", modelLink(alias.model)));
    fill(list, aliases.filter((alias) => isHere(alias) || alias.history.some(isHere)).map(line));
    fill(
      known,
      aliases.map(({ name }) => h("option", { value: name })),
    );
    onchange(aliases.filter(isHere).map(({ name }) => name));
  }

  async function point() {
    await call("PUT", `aliases/${input.value}`, { json: { model: model.id } });
    input.value = "";
    await refresh();
  }

  status.run(refresh);
  return card(
    "Aliases",
    hint("Programs call an alias, so you can give them a new model, or take it back, without changing them."),
    list,
    form(() => status.run(point), h("div.joined", {}, input, h("button.plain", {}, "Point it here")), known),
    status,
  );
}
