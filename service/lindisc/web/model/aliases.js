// Pointing an alias at a model, rolling it back and removing it. Each asks about the alias as it is at that moment.

import { call, get, post, remove, unless } from "../common/api.js";
import { confirm } from "../common/dialog.js";
import { fill, h, newId } from "../common/dom.js";
import { listed } from "../common/format.js";
import { notice } from "../common/messages.js";
import { task } from "../common/task.js";
import { button, card, chip, form, hint, row } from "../common/widgets.js";
import { modelLink } from "./facts.js";

/** What would break for a program that is scored by `next` in place of `present`. */
function breaks(present, next) {
  const onlyIn = (some, others) => {
    const known = new Set(others);
    return some.filter((value) => !known.has(value));
  };
  const [before, after] = [present, next].map(({ inputs }) => inputs.map(({ name }) => name));
  const kinds = new Map(present.inputs.map(({ name, kind }) => [name, kind]));
  const retyped = next.inputs.filter(({ name, kind }) => kinds.has(name) && kinds.get(name) !== kind);
  const changes = [
    ["Callers must now send", onlyIn(after, before)],
    ["It no longer reads", onlyIn(before, after)],
    ["It reads another kind of value in", retyped.map(({ name }) => name)],
    ["It may now answer", onlyIn(next.classes, present.classes)],
    ["It no longer answers", onlyIn(present.classes, next.classes)],
  ];
  const items = changes
    .filter(([, names]) => names.length)
    .map(([text, names]) => h("li", {}, `${text} ${listed(names)}.`));
  return items.length > 0 && notice("warning", h("ul", {}, items));
}

const fromNowOn = (id) => h("p", {}, "From now on, its callers are scored by ", h("code", {}, id), ".");
const modelsOf = (ids, options) => Promise.all(ids.map((id) => get(`models/${id}`, options)));

/** `{status, buttonsOf(alias), point(name, model)}`. `refresh(options)` fetches and shows the aliases anew. */
export function aliasActions(view, refresh) {
  const status = task(view);

  async function hasMoved(name, options) {
    await refresh(options);
    throw new Error(`The alias ${name} has been moved since this page showed it, so nothing was changed.`);
  }

  const change = (doing, name, request) =>
    status.change(`${doing} ${name}`, async (options) => {
      const outcome = await request(options).catch(unless(409));
      await (outcome === null ? hasMoved(name, options) : refresh(options));
    });

  /** Looks at the alias again, and hands it to `ask` unless it has moved. */
  const ifUnmoved =
    ({ name, model }, ask) =>
    () =>
      status.load(`Looking at ${name}`, async (options) => {
        const alias = await get(`aliases/${name}`, options).catch(unless(404));
        await (alias?.model === model ? ask(alias, options) : hasMoved(name, options));
      });

  async function askToRollBack({ name, model, history: [earlier] }, options) {
    if (!earlier) return hasMoved(name, options);
    const content = [fromNowOn(earlier.model), breaks(...(await modelsOf([model, earlier.model], options)))];
    confirm(view, { title: `Roll back ${name}?`, content, accept: "Roll back" }, () =>
      change("Rolling back", name, (options) => post(`aliases/${name}/rollback`, { expected: model }, options)),
    );
  }

  function askToRemove({ name }) {
    const content = h("p", {}, "Calls that use it will fail. Its models stay.");
    confirm(view, { title: `Remove the alias ${name}?`, content, accept: "Remove", kind: "danger" }, () =>
      change("Removing", name, (options) => remove(`aliases/${name}`, options).then(Boolean)),
    );
  }

  const point = (name, model) =>
    status.load(`Looking at ${name}`, async (options) => {
      const expected = (await get("aliases", options)).items.find((alias) => alias.name === name)?.model;
      const json = { model: model.id, expected };
      const move = () => change("Moving", name, (options) => call("PUT", `aliases/${name}`, { ...options, json }));
      const broken = expected && breaks(await get(`models/${expected}`, options), model);
      if (!broken) return void move();
      confirm(
        view,
        { title: `Move ${name} here?`, content: [fromNowOn(model.id), broken], accept: "Move it", kind: "danger" },
        move,
      );
    });

  const buttonsOf = (alias) =>
    row(
      alias.history.length > 0 && button("Roll back", ifUnmoved(alias, askToRollBack)),
      button("Remove", ifUnmoved(alias, askToRemove)),
    );
  return { status, buttonsOf, point };
}

/** `onchange` hears the names of the aliases that point to the model. */
export function aliasCard(view, model, onchange) {
  const [list, known] = [h("div.outcome"), h("datalist", { id: newId() })];
  const { status, buttonsOf, point } = aliasActions(view, refresh);
  const input = h("input", {
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}",
    title: "Letters, digits, dots, dashes and underscores",
    placeholder: "production",
    list: known.id,
    "aria-label": "Alias",
  });

  async function refresh(options) {
    const aliases = (await get("aliases", options)).items;
    const isHere = (move) => move.model === model.id;
    const line = (alias) =>
      isHere(alias)
        ? h("div.spread", {}, chip(alias.name, "accent"), buttonsOf(alias))
        : row(chip(alias.name), hint("has moved on to ", modelLink(alias.model)));
    fill(list, aliases.filter((alias) => isHere(alias) || alias.history.some(isHere)).map(line));
    fill(
      known,
      aliases.map(({ name }) => h("option", { value: name })),
    );
    const names = aliases.filter(isHere).map(({ name }) => name);
    if (names.includes(input.value)) input.value = "";
    onchange(names);
  }

  status.load("Loading the aliases", refresh);
  return card(
    "Aliases",
    hint("Programs call an alias, so you can give them a new model, or take it back, without changing them."),
    list,
    form(() => point(input.value, model), h("div.joined", {}, input, h("button.plain", {}, "Point it here")), known),
    status,
  );
}

/** What deleting a model means for the aliases that could be rolled back to it. */
export async function rollbacksLost({ id }, options) {
  const lost = (await get("aliases", options)).items.filter(({ history }) => history[0]?.model === id);
  const line = ({ name, history }) => {
    const next = history.find(({ model }) => model !== id)?.model;
    const after = next ? ["it would go to ", h("code", {}, next), "."] : "it cannot be rolled back.";
    return h("p", {}, `A rollback of the alias ${name} leads to this model. Without it, `, after);
  };
  return lost.length > 0 && notice("warning", lost.map(line));
}
