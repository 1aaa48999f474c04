"""The labels of multilabel svmlight text, as a sparse matrix of flags."""

import numpy as np
import scipy.sparse as sp

MOST_LABELS = 1 << 16


def _numbers(labels: np.ndarray, n_labels: int | None = None) -> np.ndarray:
    limit = n_labels or MOST_LABELS
    if (stray := (labels != np.round(labels)) | (labels < 0) | (labels >= limit)).any():
        raise ValueError(
            f"Labels of multilabel data must be whole numbers from 0 to {limit - 1}, not "
            f"{labels[stray.argmax()]:g}."
        )
    return labels.astype(np.int32)


def label_flags(offsets: np.ndarray, labels: np.ndarray, n_labels: int | None) -> sp.csr_array:
    """Row i has labels[offsets[i] : offsets[i + 1]], perhaps with repeats."""
    numbers = _numbers(labels, n_labels)
    shape = len(offsets) - 1, n_labels or max(int(numbers.max(initial=0)) + 1, 2)
    flags = sp.csr_array((np.ones(len(numbers), bool), numbers, np.array(offsets)), shape)
    flags.sum_duplicates()
    return flags.astype(np.uint8)
