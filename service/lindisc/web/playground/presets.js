// Point sets that each show one thing. `classes` holds the points of A and of B, and `box` the plane's extent.
// `features` says what the discriminant is given beside x and y.

const BOX = { x: [-1, 12.5], y: [-1, 8] };

export const BLANK = { title: "Blank", box: BOX, classes: [], story: "Place points of at least two classes, and the boundaries appear." };

export const PRESETS = [
  {
    title: "Four points",
    story: "The lecture's example. Ya = b has an exact solution here, a = [11/3, −4/3, −2/3] with A positive, so mse makes no error.",
    criteria: ["mse"],
    box: { x: [-1, 5], y: [-0.5, 3.5] },
    classes: [
      [[1, 2], [2, 0]],
      [[3, 1], [2, 3]],
    ],
  },
  {
    title: "Far points",
    story: "A line separates these classes, yet mse misses it: it also punishes points for being too far on the right side. min-misclassification does not.",
    criteria: ["mse", "min-misclassification"],
    box: BOX,
    classes: [
      [[0.8, 2.2], [1.0, 4.4], [1.3, 6.1], [1.5, 3.2], [1.7, 1.3], [1.9, 5.2], [2.1, 2.4], [2.2, 4.0], [0.6, 5.4], [2.3, 6.6]],
      [[3.1, 1.8], [3.2, 4.8], [3.4, 3.3], [3.5, 6.2], [3.9, 2.5], [10.4, 3.0], [10.7, 5.0], [11.0, 3.9], [11.3, 2.3], [11.4, 5.8]],
    ],
  },
  {
    title: "Outliers",
    story: "Three points of B lie far on the wrong side. They pull the other criteria, which measure how wrong a point is. zero-one only counts, so it gives up those three and no more.",
    criteria: ["mse", "min-misclassification", "zero-one"],
    box: BOX,
    classes: [
      [[4.6, 1.4], [4.4, 3.4], [5.0, 5.3], [5.3, 2.4], [5.6, 4.2], [5.7, 6.5], [6.0, 1.0], [6.4, 3.1], [6.3, 5.4], [6.6, 7.0], [6.7, 1.9], [6.7, 4.3]],
      [[7.6, 1.2], [7.5, 3.6], [7.7, 6.3], [7.8, 2.4], [8.0, 5.0], [8.6, 0.9], [8.8, 3.8], [9.0, 6.8], [9.5, 2.2], [9.9, 5.3], [0.6, 6.2], [1.0, 7.2], [1.5, 6.5]],
    ],
  },
  {
    title: "Ring",
    story: "No line separates a ring from its middle. With a curve for x and one for y, the score is still a weighted sum, aᵀφ(x), and its boundary closes. Untick Curves to see the line fail.",
    criteria: ["mse"],
    features: ["curves"],
    box: BOX,
    classes: [
      [[6, 3.5], [5, 3.25], [7, 3.75], [5.5, 4.5], [6.5, 2.5], [6.5, 4.5], [5.5, 2.5], [4.75, 4], [7.25, 3], [6, 4], [5.75, 3], [6.75, 3.25]],
      [[10, 3.5], [9.5, 5], [8.5, 6], [7, 6.75], [5, 6.75], [3.5, 6], [2.5, 5], [2, 3.5], [2.5, 2], [3.5, 1], [5, 0.25], [7, 0.25], [8.5, 1], [9.5, 2], [6, 7], [6, 0], [10.25, 4.25], [1.75, 2.75]],
    ],
  },
  {
    title: "XOR",
    story: "The class depends on x and y together, so no line and no sum of curves finds it. A term for the pair does. Untick Pair to see them fail.",
    criteria: ["mse"],
    features: ["pair"],
    box: BOX,
    classes: [
      [[2, 1], [3.5, 2], [4.5, 0.5], [2.5, 2.5], [4.5, 2.5], [10, 6], [8.5, 5], [7.5, 6.5], [9.5, 4.5], [7.5, 4.5]],
      [[2, 6], [3.5, 5], [4.5, 6.5], [2.5, 4.5], [4.5, 4.5], [10, 1], [8.5, 2], [7.5, 0.5], [9.5, 2.5], [7.5, 2.5]],
    ],
  },
];
