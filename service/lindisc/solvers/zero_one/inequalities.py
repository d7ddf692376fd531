"""Being right as linear inequalities: a sample's own score must exceed that of each rival class."""

import numpy as np
from scipy import sparse

from lindisc.matrix.arrays import Floats, Integers


def lead_matrix(rows: Floats, own: Integers, rivals: Integers, class_count: int) -> sparse.csr_array:
    """Times a solution flattened class by class, this gives each row's lead of `own` over its rival."""
    count, width = rows.shape
    columns = np.column_stack([own, rivals])[:, :, None] * width + np.arange(width)
    starts = np.arange(count + 1) * 2 * width
    matrix = sparse.csr_array((np.hstack([rows, -rows]).ravel(), columns.ravel(), starts), (count, class_count * width))
    matrix.eliminate_zeros()
    return matrix


def free_unknowns(class_count: int, width: int) -> sparse.csc_array:
    """Maps a model's own coefficients to a flattened solution. Of two classes, the first keeps a row of zeros."""
    return sparse.eye_array(class_count * width, format="csc")[:, width if class_count == 2 else 0 :]
