"""The labels of multilabel svmlight text, as a sparse matrix of flags."""

import numpy as np

from fastsgd.core import sparse as sp

MOST_LABELS = 1 << 16
MOST_TREE_LABELS = 1 << 24  # Each number up to the highest is a label, with rows or without.


def label_numbers(labels: np.ndarray, limit: int) -> np.ndarray:
    if (stray := (labels != np.round(labels)) | (labels < 0) | (labels >= limit)).any():
        label = labels[stray.argmax()]
        mend = " For more, use a label tree: --model label_tree." * bool(
            label >= limit == MOST_LABELS
        )
        raise ValueError(
            f"Labels of multilabel data must be whole numbers from 0 to {limit - 1}, not "
            f"{label:g}.{mend}"
        )
    return labels.astype(np.int32)


def label_flags(
    offsets: np.ndarray, labels: np.ndarray, n_labels: int | None, most: int = MOST_LABELS
) -> "sp.csr_array":
    """Row i has labels[offsets[i] : offsets[i + 1]], perhaps with repeats."""
    numbers = label_numbers(labels, n_labels or most)
    shape = len(offsets) - 1, n_labels or max(int(numbers.max(initial=0)) + 1, 2)
    flags = sp.csr_array((np.ones(len(numbers), bool), numbers, np.array(offsets)), shape)
    flags.sum_duplicates()
    return flags.astype(np.uint8)
