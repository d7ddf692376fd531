// What has been chosen for training on a dataset, and the request that it makes. The choices live in the address.

import { AUTO } from "../common/spec.js";

const LABEL_NAMES = /^(label|class|target|y|outcome|species|diagnosis|survived)$/i;
const FEW_VALUES = 30;

// With many rows, more folds add time and no precision.
export const foldsFor = ({ rows }) => (rows > 100_000 ? 3 : 5);
export const isUsable = ({ type }) => !["empty", "unsupported"].includes(type);

/** The kinds of cell that a column can be read as, the most natural first. */
export function kindsOf({ type, role }) {
  if (role === "prose") return ["text", "category"];
  if (type === "integer") return ["number", "category", "date"];
  if (type === "number" || type === "mixed") return ["number", "category"];
  return { date: ["date", "category"], text: ["category", "text"], boolean: ["category"] }[type] ?? [];
}

/** Only `auto` uses dates and sentences without being told how. */
const needsEncoding = (column, criterion) => criterion !== AUTO && ["date", "text"].includes(kindsOf(column)[0]);
const namesRows = ({ role }) => role === "index" || role === "identifier";

function likelyLabel(columns) {
  // Integers may not be counted, but their range bounds how many values they have.
  const valueCount = ({ type, distinct, minimum, maximum }) =>
    distinct ?? (type === "integer" ? maximum - minimum + 1 : NaN);
  const candidates = columns.filter((column) => isUsable(column) && !column.role);
  const few = candidates.filter((column) => valueCount(column) >= 2 && valueCount(column) <= FEW_VALUES);
  const atAnEnd = [columns.at(-1), columns[0]].find((column) => few.includes(column));
  // Beside an x, a y is a coordinate.
  const hasX = columns.some(({ name }) => name === "x");
  const byName = columns.find(({ name }) => LABEL_NAMES.test(name) && !(hasX && name === "y"));
  return (byName ?? atAnEnd ?? few.at(-1) ?? candidates.at(-1) ?? columns.at(-1)).name;
}

/** Where a dataset was last seen in this tab, with the choices made there. */
export const lastAddress = (name) => sessionStorage.getItem(`lindisc-address ${name}`) ?? `#/datasets/${name}`;

/** Whoever changes a field calls `changed()`, which tells those who `listen`. */
export function choicesFor(view, dataset, { criteria, encodings }) {
  const { columns } = dataset;
  const names = new Set(columns.map(({ name }) => name));
  const column = (key) => (names.has(view.recall(key, "")) ? view.recall(key, "") : undefined);
  const byColumn = (key) => view.recall(key, []).filter((pair) => names.has(pair?.[0]));
  const listeners = [];

  const choices = {
    label: column("label") ?? likelyLabel(columns),
    criterion: (criteria.find(({ name }) => name === view.recall("criterion", "")) ?? criteria[0]).name,
    /** Whether a column is used, where the user has said so. */
    use: new Map(byColumn("use")),
    encode: new Map(byColumn("encode")),
    pairs: byColumn("pairs"),
    group_column: column("group"),
    time_column: column("time"),
    weight_column: column("weight"),
    tags: view.recall("tags", {}),
    validates: view.recall("validate", true),
    // Options that every criterion has are set once. The others belong to their criterion.
    sharedOptions: view.recall("options", {}),
    ownOptions: Object.fromEntries(criteria.map(({ name }) => [name, view.recall(name, {})])),
    listen: (listener) => listeners.push(listener),
  };

  choices.changed = () => {
    const unlessEmpty = (value) => (Object.keys(value).length ? value : undefined);
    view.remember({
      label: choices.label,
      criterion: choices.criterion,
      use: unlessEmpty([...choices.use]),
      encode: unlessEmpty([...choices.encode]),
      pairs: unlessEmpty(choices.pairs),
      group: choices.group_column,
      time: choices.time_column,
      weight: choices.weight_column,
      tags: unlessEmpty(choices.tags),
      validate: choices.validates ? undefined : false,
      options: unlessEmpty(choices.sharedOptions),
      ...Object.fromEntries(criteria.map(({ name }) => [name, unlessEmpty(choices.ownOptions[name])])),
    });
    if (!view.signal.aborted) sessionStorage.setItem(`lindisc-address ${dataset.name}`, location.hash);
    for (const listener of listeners) listener();
  };

  /** What a column is for, if it is no feature. */
  choices.dutyOf = ({ name }) => {
    if (name === choices.label) return "label";
    if (name === choices.group_column) return "groups";
    if (name === choices.weight_column) return "weights";
    return name === choices.time_column && !choices.encode.has(name) ? "time" : null;
  };

  // Dates and sentences are used unasked where there is nothing else.
  const hasPlainColumn = () =>
    columns.some((other) => isUsable(other) && !choices.dutyOf(other) && !namesRows(other) && !needsEncoding(other));

  choices.isUsed = (column, criterion = choices.criterion) =>
    isUsable(column) &&
    !choices.dutyOf(column) &&
    (choices.use.get(column.name) ??
      (choices.encode.has(column.name) ||
        !(namesRows(column) || (needsEncoding(column, criterion) && hasPlainColumn()))));

  choices.encodingsFor = (column) =>
    kindsOf(column).flatMap((kind) => Object.keys(encodings).filter((name) => encodings[name] === kind));

  choices.request = (criterion = choices.criterion) => {
    const used = columns.filter((column) => choices.isUsed(column, criterion));
    const usedNames = new Set(used.map(({ name }) => name));
    const unused = columns.filter((column) => !usedNames.has(column.name) && !choices.dutyOf(column));
    const encodingOf = (column) =>
      choices.encode.get(column.name) ?? (needsEncoding(column, criterion) && choices.encodingsFor(column)[0]);
    const { label, group_column, time_column, weight_column, tags } = choices;
    const folds = choices.validates && criterion !== AUTO && { cv: foldsFor(dataset) };
    return {
      ...{ dataset: dataset.name, label, group_column, time_column, weight_column, tags },
      // The service keeps an id only if it is named.
      ...(used.some(namesRows) ? { features: [...usedNames] } : { exclude: unused.map(({ name }) => name) }),
      categorical: choices.encode.has(label) ? [label] : undefined,
      encode: Object.fromEntries(used.filter(encodingOf).map((column) => [column.name, encodingOf(column)])),
      pairs: choices.pairs.filter((pair) => pair.every((name) => usedNames.has(name))),
      options: { ...folds, ...choices.sharedOptions, ...choices.ownOptions[criterion] },
    };
  };
  return choices;
}
