// What several views say about a model.

import { get } from "../common/api.js";
import { h } from "../common/dom.js";
import { number, percent } from "../common/format.js";
import { chip, link, named } from "../common/widgets.js";

export const modelLink = (id) => link(`#/models/${id}`, h("code", {}, id));
export const titleOfModel = ({ criterion, label }) => [
  criterion,
  label && [h("span.faint", {}, " for "), named(label)],
];
export const tagChips = ({ tags }) =>
  Object.entries(tags).map(([key, value]) => chip(value ? `${key}: ${value}` : key));

/** A class for a sentence, in which a bare 1 or true would say nothing. */
export const className = ({ label: column }, label) =>
  typeof label === "string" || !column ? `${label}` : `${column} = ${label}`;

/** Of two classes, the index of the one that scores below zero, and of the one that scores above. */
export const sides = ({ classes, positive_class: positive }) => (classes[0] === positive ? [1, 0] : [0, 1]);

export const towards = (model, index) => `towards “${className(model, model.classes[index])}”`;

/** What a value below zero, and one above, speak for. Of more than two classes, in the score of the one at `index`. */
export function directions(model, index) {
  if (model.classes.length === 2) return sides(model).map((side) => towards(model, side));
  const name = index === undefined ? "the class" : `“${className(model, model.classes[index])}”`;
  return [`against ${name}`, `towards ${name}`];
}

/** The decision rule in words, unless the label is the discriminant's own. */
export function ruleOf(model) {
  const { threshold, costs } = model.options;
  if (typeof threshold === "number") return `${className(model, model.positive_class)} from ${percent(threshold)}`;
  return (
    costs &&
    `cost of a miss: ${Object.entries(costs)
      .map(([label, cost]) => `${label} ${number(cost)}`)
      .join(", ")}`
  );
}

/** The dataset that the model learnt from, unless it has been deleted or replaced since. */
export function datasetOf(model, datasets) {
  const isSame = ({ name, digest, created_at: storedAt }) =>
    name === model.dataset && (digest ?? null) === model.digest && storedAt <= model.created_at;
  return datasets.find(isSame);
}

export async function allDatasets(options) {
  return (await get("datasets", options)).items;
}

export const termsOf = async ({ id }, options) => (await get(`models/${id}/terms`, options)).items;
