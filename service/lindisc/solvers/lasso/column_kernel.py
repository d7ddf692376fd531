"""The compiled loops of coordinate descent on columns. Importing this module loads Numba.

Weight c belongs to the compressed column `places[c]` and the score `outputs[c]`. `curvature` and `coupling` are those
of a `QuadraticModel`.
"""

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Reals
from lindisc.solvers.compiled import compiled

GRADIENT, RIDGE, LASSO, DIAGONAL = range(4)


@compiled
def measure_columns(
    indptr: Integers,
    rows: Integers,
    values: Reals,
    places: Integers,
    outputs: Integers,
    curvature: Floats,
    coupling: Floats,
    diagonal: Floats,
    with_biases: Floats,
) -> None:
    """Adds the Hessian's entries for each weight: with itself, (m,), and with the biases, (m, k)."""
    for c in range(len(places)):
        k, cells = outputs[c], range(np.uint64(indptr[places[c]]), np.uint64(indptr[places[c] + 1]))
        total, squares = 0.0, 0.0
        for cell in cells:
            bent = values[cell] * curvature[k, np.uint32(rows[cell])]
            total += bent
            squares += bent * values[cell]
        if len(coupling):
            for cell in cells:
                coupled = values[cell] * coupling[k, rows[cell]]
                squares -= coupled * coupled
                for other in range(len(coupling)):
                    with_biases[c, other] -= coupled * coupling[other, rows[cell]]
        diagonal[c] += squares
        with_biases[c, k] += total


@compiled
def sweep(
    indptr: Integers,
    rows: Integers,
    values: Reals,
    places: Integers,
    outputs: Integers,
    curvature: Floats,
    coupling: Floats,
    notes: Floats,
    with_biases: Floats,
    following: Floats,
    weights: Floats,
    bias_steps: Floats,
    pulls: Floats,
    shared: Floats,
) -> float:
    """Minimises in each weight in turn, and gives about twice the gain.

    The last four change in place. With Δ for what the weights' steps add to the scores, `pulls` is curvature·Δ, of
    shape (k, n), and `shared` is Σₖ coupling·Δ. A unit step of weight c moves the biases by −following[c].
    """
    gain = 0.0
    for c in range(len(places)):
        k, cells = outputs[c], range(np.uint64(indptr[places[c]]), np.uint64(indptr[places[c] + 1]))
        slope = notes[c, GRADIENT]
        for cell in cells:
            slope += values[cell] * pulls[k, np.uint32(rows[cell])]
        if len(coupling):
            for cell in cells:
                slope -= values[cell] * coupling[k, rows[cell]] * shared[rows[cell]]
        for other in range(len(bias_steps)):
            slope += with_biases[c, other] * bias_steps[other]
        aim, bend = notes[c, DIAGONAL] * weights[c] - slope, notes[c, DIAGONAL] + 2 * notes[c, RIDGE]
        new = (aim - min(max(aim, -notes[c, LASSO]), notes[c, LASSO])) / bend
        step, weights[c] = new - weights[c], new
        if step == 0:
            continue
        gain += bend * step * step
        for cell in cells:
            row = np.uint32(rows[cell])
            pulls[k, row] += step * values[cell] * curvature[k, row]
        if len(coupling):
            for cell in cells:
                shared[rows[cell]] += step * values[cell] * coupling[k, rows[cell]]
        for other in range(len(bias_steps)):
            bias_steps[other] -= step * following[c, other]
    return gain
