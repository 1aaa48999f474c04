"""An undo log, so that a batch that fails leaves the model as it was.

A learner shares its weights with the one before it, since a copy would cost all the columns.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fastsgd._kernels.rows import distinct
from fastsgd.core.rows import Rows
from fastsgd.solvers.sgd.learner import Learner


@contextmanager
def undoable(learner: Learner, rows: Rows) -> Iterator[np.ndarray | slice]:
    """If training on these rows fails, the weights are put back. Gives the part that they touch."""
    weights, touched = learner.weights, _touched(learner, rows)
    before = weights.copy() if isinstance(touched, slice) else learner.records(touched)
    try:
        yield touched
    except BaseException:
        weights[touched] = before
        raise


def _touched(learner: Learner, rows: Rows) -> np.ndarray | slice:
    if not learner.function.has_few_terms(rows):
        return slice(None)
    columns, count = learner.function.terms(rows).columns, len(learner.weights)
    if rows.n_rows > 1 and count < 256 * len(columns):  # It costs a bit a weight.
        columns = distinct(columns, count)
    return columns if learner.centering is None else np.append(columns, learner.centering.columns)
