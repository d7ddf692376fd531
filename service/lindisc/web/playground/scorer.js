// The scores of a model that is not stored, and so cannot be asked: the sum of its terms, each read from its shape.

/** `valuesAt(index)` between the two of `places` that lie around `at`, and flat beyond their ends. */
function interpolated(places, at, valuesAt) {
  const known = places.flatMap((place, index) => (typeof place === "number" ? [index] : []));
  const [before, after] = [known.findLast((index) => places[index] <= at), known.find((index) => places[index] > at)];
  if (before === undefined || after === undefined) return valuesAt(before ?? after);
  const [share, next] = [(at - places[before]) / (places[after] - places[before]), valuesAt(after)];
  return valuesAt(before).map((value, score) => value + share * (next[score] - value));
}

/** What a term adds to each score, where its columns hold `first` and `second`. */
function added({ slope, curves, grid }, [first, second]) {
  if (slope) return slope.values.map((value) => value * (first - slope.at));
  if (grid) {
    const alongRow = (row) => interpolated(grid.columns.at, second, (column) => grid.values[row][column]);
    return interpolated(grid.rows.at, first, alongRow);
  }
  const [{ points }] = curves;
  return interpolated(
    points.map(({ at }) => at),
    first,
    (index) => points[index].values,
  );
}

/** A function from a point to a score for each class, the highest of which wins. */
export function scorer({ terms: { items, baseline }, classes, positive_class: positive }) {
  return ([x, y]) => {
    const parts = items.map((term) =>
      added(
        term,
        term.columns.map((name) => ({ x, y })[name]),
      ),
    );
    const scores = baseline.map((start, score) => parts.reduce((total, part) => total + part[score], start));
    return classes.length > 2 ? scores : classes.map((label) => (label === positive ? scores[0] : 0));
  };
}
