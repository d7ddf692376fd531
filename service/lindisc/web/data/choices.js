// What has been chosen for training on a dataset. It lasts for the visit, so coming back from a model loses nothing.

const LABEL_NAMES = /^(label|class|target|y|outcome|species|diagnosis|survived)$/i;
const ID_NAMES = /^(id|ID|Id|index|row\.names|Unnamed: 0)$|[_ .](id|ID)$|[a-z](Id|ID)$/;
const FEW_VALUES = 30;
const remembered = new Map();

export const isUsable = ({ type }) => !["date", "empty", "unsupported"].includes(type);

/** Integers are not counted, but their range bounds how many values they have. */
const valueCount = ({ type, distinct, minimum, maximum }) =>
  distinct ?? (type === "integer" ? maximum - minimum + 1 : NaN);

// Row numbers say nothing about new rows, and in a file that is sorted by class they give the label away.
const isRowNumber = (column, rows) =>
  column.type === "integer" && ID_NAMES.test(column.name) && valueCount(column) > 0.9 * rows;

function likelyLabel(columns) {
  const few = columns.filter(
    (column) => isUsable(column) && valueCount(column) >= 2 && valueCount(column) <= FEW_VALUES,
  );
  const [first, last] = [columns[0], columns.at(-1)];
  const atAnEnd = [last, first].find((column) => few.includes(column));
  return (columns.find(({ name }) => LABEL_NAMES.test(name)) ?? atAnEnd ?? few.at(-1) ?? last).name;
}

export function choicesFor(dataset, criteria) {
  const key = `${dataset.name} ${dataset.created_at}`;
  if (!remembered.has(key)) {
    remembered.set(key, {
      dataset: dataset.name,
      label: likelyLabel(dataset.columns),
      excluded: new Set(
        dataset.columns
          .filter((column) => !isUsable(column) || isRowNumber(column, dataset.rows))
          .map(({ name }) => name),
      ),
      categorical: new Set(),
      criterion: criteria[0].name,
      // Options that every criterion has are set once. The others belong to their criterion.
      sharedOptions: {},
      ownOptions: Object.fromEntries(criteria.map(({ name }) => [name, {}])),
      comparison: null,
    });
  }
  return remembered.get(key);
}

/** The part of a training request that says which samples to use. */
export function sampleSet({ dataset, label, excluded, categorical }) {
  const exclude = [...excluded].filter((name) => name !== label);
  const forced = [...categorical].filter((name) => name === label || !excluded.has(name));
  return { dataset, label, ...(exclude.length && { exclude }), ...(forced.length && { categorical: forced }) };
}

export const optionsFor = (choices, criterion) => ({ ...choices.sharedOptions, ...choices.ownOptions[criterion] });
