// Where in a box each class of a model wins. A linear function is [bias, w₁, w₂], and a point is [x, y].

const at = ([bias, w1, w2], [x, y]) => bias + w1 * x + w2 * y;
const minus = (f, g) => f.map((value, index) => value - g[index]);

/** A function per class, the largest of which wins. */
function discriminants({ classes, positive_class: positive, weights, bias }) {
  const rows = weights.map((row, index) => [bias[index], ...row]);
  return classes.length > 2 ? rows : classes.map((label) => (label === positive ? rows[0] : [0, 0, 0]));
}

/** The part of a convex polygon where f ≥ 0, and the points at which f = 0 crosses its outline. */
function cut(polygon, f) {
  const [kept, crossings] = [[], []];
  polygon.forEach((from, index) => {
    const to = polygon[(index + 1) % polygon.length];
    const [a, b] = [at(f, from), at(f, to)];
    if (a >= 0) kept.push(from);
    if (a >= 0 === b >= 0) return;
    const crossing = from.map((value, axis) => value + ((to[axis] - value) * a) / (a - b));
    kept.push(crossing);
    crossings.push(crossing);
  });
  return { kept, crossings };
}

/** `{areas, borders}`: a polygon per class, and the segments along which the winner changes. */
export function regions(model, { x: [left, right], y: [bottom, top] }) {
  const functions = discriminants(model);
  const box = [
    [left, bottom],
    [right, bottom],
    [right, top],
    [left, top],
  ];
  const beating = (own, rivals) => rivals.reduce((polygon, rival) => cut(polygon, minus(own, rival)).kept, box);
  const except = (...skipped) => functions.filter((f) => !skipped.includes(f));
  return {
    areas: functions.map((own) => beating(own, except(own))),
    borders: functions.flatMap((own, index) =>
      functions.slice(index + 1).map((rival) => cut(beating(own, except(own, rival)), minus(own, rival)).crossings),
    ),
  };
}
