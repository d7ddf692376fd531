// The service's errors and warnings, in the page's words.

import { h } from "./dom.js";
import { capitalised, count } from "./format.js";
import { row } from "./widgets.js";

// What the page calls the fields of the API that messages speak of. Any other is called by its name, with spaces.
const TITLES = {
  categorical: "Treat as",
  class_weight: "Class weight",
  costs: "Costs",
  cv: "Folds",
  day_first: "Day before month",
  decimal: "Decimal mark",
  encode: "Treat as",
  encoding: "Text encoding",
  exclude: "Use",
  features: "Use",
  group_column: "Keep together by",
  header: "First row holds names",
  ignore_case: "Ignore letter case",
  keep: "Columns to carry over",
  l1: "L1 penalty",
  l2: "L2 penalty",
  max_iterations: "Most iterations",
  max_pairs: "Most pairs",
  missing: "Missing cells",
  missing_values: "Words that mean missing",
  positive_class: "Positive class",
  separator: "Separator",
  sheet: "Sheet",
  skip_rows: "Lines above the table",
  time_column: "Order in time by",
  time_limit: "Time limit",
  unlabelled: "Rows with no label",
  weight_bound: "Weight bound",
  weight_column: "Weigh rows by",
};

export const titleOf = (name) => TITLES[name] ?? capitalised(name.replaceAll("_", " "));

// Advice for a program, and what it comes to on the page.
const ADVICE = [
  [/(?:name|leave) (it|one|the column)(?: out with| in) `exclude`/gi, "untick $1"],
  [/name (it|the column) in `categorical`/g, "treat $1 as a category"],
  [/rows for cv/g, "rows to hold some out"],
  [/which `features` keeps/g, "which a tick keeps"],
  [/send (the file|it) with/gi, "read the file differently, with"],
];
// A user's own text stands in quotes, and stays as it is.
const QUOTED = /((?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|“[^”]*”))/;
const FIELD = /`([^`]+)`|\b[a-z]+(?:_[a-z]+)+\b/g;

/** Backticks mark a field, a value or both, as in `missing: drop`. A field with an underscore may lack them. */
function fieldInWords(whole, marked) {
  if (!marked) return Object.hasOwn(TITLES, whole) ? `“${TITLES[whole]}”` : whole;
  const [, name, value] = marked.match(/^([a-z]\w*)(?:(?:: |=)(.+))?$/) ?? [];
  if (value) return `“${titleOf(name)}: ${value}”`;
  return `“${Object.hasOwn(TITLES, name) ? TITLES[name] : marked}”`;
}

export function inOwnWords(text) {
  const reworded = (part) =>
    ADVICE.reduce((result, swap) => result.replace(...swap), part).replace(FIELD, fieldInWords);
  return text
    .split(QUOTED)
    .map((part, index) => (index % 2 ? part : reworded(part)))
    .join("")
    .replace(/(?<=\. )(untick|read)\b/g, capitalised);
}

/** Where remedies offer the ways out, the sentences that tell a program about them are not needed. */
function withoutAdvice(text) {
  const namesField = (sentence) => inOwnWords(sentence) !== sentence;
  const [first, ...rest] = text.split(/(?<=\.) (?=[A-Z])/);
  return [first, ...rest.filter((sentence) => !namesField(sentence))].join(" ");
}

export const notice = (kind, ...children) => h(`div.notice.${kind}`, {}, children);

export function warnings(cautions) {
  const items = [...new Set(cautions.map(({ message }) => inOwnWords(message)))].map((text) => h("li", {}, text));
  return items.length > 0 && notice("warning", h("ul", { "aria-label": "Warnings" }, items));
}

function placeItem({ row: line, column, message }) {
  const place = [line && `row ${count(line)}`, column && `column “${column}”`].filter(Boolean).join(", ");
  return h("li", {}, place && `${place}: `, inOwnWords(message));
}

/** An error, with the places that its message does not name already. `remedies` and `more` are buttons. */
export function failure({ message, places = [] }, remedies = [], more = []) {
  const others = places.filter((place) => !message.includes(place.message));
  const text = message.replace(/^\/options\/(\w+):/, (_, name) => `${titleOf(name)}:`);
  const element = notice(
    "error",
    h("p", {}, inOwnWords(remedies.length ? withoutAdvice(text) : text)),
    others.length > 0 && h("ul", {}, others.map(placeItem)),
    row(remedies, more),
  );
  element.role = "alert";
  return element;
}
