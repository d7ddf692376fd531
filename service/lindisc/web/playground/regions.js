// Where in a box each class wins. The box is cut into triangles, within each of which the scores count as linear.
// A corner is [x, y, a score per class].

const between = (from, to, share) => from.map((value, index) => value + (to[index] - value) * share);
const FIRST_SCORE = 2;

/** The part of a convex polygon where `own` is not behind `rival`, and the points at which they tie on its outline. */
function cut(polygon, own, rival) {
  // A tie goes to the first class, so that no place has two.
  const lead = (corner) => corner[FIRST_SCORE + own] - corner[FIRST_SCORE + rival];
  const wins = (corner) => lead(corner) > 0 || (lead(corner) === 0 && own < rival);
  const [kept, crossings] = [[], []];
  polygon.forEach((from, index) => {
    const to = polygon[(index + 1) % polygon.length];
    if (wins(from)) kept.push(from);
    if (wins(from) === wins(to)) return;
    const crossing = between(from, to, lead(from) / (lead(from) - lead(to)));
    kept.push(crossing);
    crossings.push(crossing);
  });
  return { kept, crossings };
}

function triangles(scoresAt, { x: [left, right], y: [bottom, top] }, cells) {
  const places = (low, high) => Array.from({ length: cells + 1 }, (_, index) => low + ((high - low) * index) / cells);
  const corners = places(left, right).map((x) => places(bottom, top).map((y) => [x, y, ...scoresAt([x, y])]));
  return corners.slice(1).flatMap((column, i) =>
    column.slice(1).flatMap((corner, j) => [
      [corners[i][j], column[j], corner],
      [corners[i][j], corner, corners[i][j + 1]],
    ]),
  );
}

/** Joins segments that share an end, so that dashes run on from one to the next. */
function chained(segments) {
  const byEnd = new Map();
  const key = ([x, y]) => `${Math.round(1e6 * x)} ${Math.round(1e6 * y)}`;
  for (const segment of segments) {
    for (const end of segment) byEnd.set(key(end), [...(byEnd.get(key(end)) ?? []), segment]);
  }
  const left = new Set(segments);
  const extend = (run) => {
    for (let next; (next = byEnd.get(key(run.at(-1))).find((segment) => left.delete(segment)));) {
      run.push(next[key(next[0]) === key(run.at(-1)) ? 1 : 0]);
    }
    return run;
  };
  return segments.flatMap((segment) => (left.delete(segment) ? [extend(extend([...segment]).reverse())] : []));
}

/** `{areas, borders}`: polygons for each class, and the runs along which the winner changes. */
export function regions(scoresAt, box, cells) {
  const pieces = triangles(scoresAt, box, cells);
  const classes = pieces[0][0].slice(FIRST_SCORE).map((_, index) => index);
  const beating = (piece, own, spared) =>
    classes.reduce(
      (polygon, rival) => (rival === own || rival === spared ? polygon : cut(polygon, own, rival).kept),
      piece,
    );
  const border = (own, rival) => pieces.map((piece) => cut(beating(piece, own, rival), own, rival).crossings);
  const segments = classes.flatMap((own) => classes.slice(own + 1).flatMap((rival) => border(own, rival)));
  return {
    areas: classes.map((own) => pieces.map((piece) => beating(piece, own)).filter(({ length }) => length > 2)),
    borders: chained(segments.filter(({ length }) => length === 2)),
  };
}
