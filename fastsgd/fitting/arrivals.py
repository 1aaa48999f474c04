"""Which classes a batch of `partial_fit` may hold, and from which of its rows each one counts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fastsgd.core.label_sets import are_sets
from fastsgd.core.targets import Batch, Targets
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels, UnknownLabel, as_labels, class_numbers, shape_of
from fastsgd.fitting.reader import require_targets


def expected_classes(job: Job, y: Any, classes: Any) -> tuple[Labels, Labels]:
    """Those that are known before the batch's first row, and after its last."""
    known = job.earlier.labels if job.earlier.can_predict else Labels()
    require_targets(job.owner, y)
    grow = job.grow
    if known.classes is None and shape_of(y)[1:] not in ((), (1,)):
        known = Labels.of(y)
    elif known.classes is None and are_sets(as_labels(y)):
        if classes is None:
            raise ValueError("With sets as y, the first partial_fit needs all labels as classes.")
        known = Labels.of([set(classes)]).checked()
    if known.multilabel_dtype:
        wider = grow and known.form != "sets" and shape_of(y)[1:] > (len(known.array),)
        known = labels = Labels.of(y) if wider else known
    elif grow:
        known = known if classes is None else _joined(known, classes)
        labels = _joined(known, y)
    elif known.classes is None:
        if classes is None:
            mend = ", unless grow=True" * (grow is False)
            raise ValueError(f"classes must be passed on the first call to partial_fit{mend}.")
        known = labels = Labels.of(classes).checked()
    elif classes is None or _same(classes, known.classes):
        labels = known
    else:
        mend = " Set grow=True to add some." * (grow is False)
        raise ValueError(
            f"classes={classes} differs from the earlier classes {known.classes}.{mend}"
        )
    if job.balances_classes and labels.counts is None:
        raise ValueError(
            "class_weight='balanced' is not supported for partial_fit, which cannot count the "
            "classes ahead. Pass a dict of weights, such as from compute_class_weight."
        )
    return known, labels


def _same(classes: Any, known: np.ndarray) -> bool:
    in_order = np.asarray(classes).tolist() == np.asarray(known).tolist()  # The quick case.
    return in_order or np.array_equal(np.unique(classes), known)


def _joined(known: Labels, y: Any) -> Labels:
    if (y := as_labels(y)).ndim != 1 or not len(y):
        raise ValueError(f"y has shape {y.shape}, but needs one label for each row.")
    if known.classes is None:
        return Labels.of(y)
    with suppress(UnknownLabel):
        class_numbers(y, known.classes)
        return known
    new = Labels.of(y)
    if isinstance(new.array[0], str) != isinstance(known.array[0], str):
        raise ValueError(
            f"y has labels such as {new.array[:1].tolist()[0]!r}, but the classes so far are "
            f"{known.classes}. Text and numbers cannot be mixed."
        )
    if not np.array_equal(known.array, np.unique(known.array)):
        raise ValueError(f"classes_ must be sorted to grow, but it is {known.classes}.")
    return Labels.joined([Labels(known.classes), new])


def stages(
    known: Labels, labels: Labels, batch: Batch, in_order: bool
) -> Iterator[tuple[Labels, Batch]]:
    """Parts of a batch, each with the classes so far. The last has all the `labels`."""
    if known is not labels and in_order:
        targets, order = batch.targets, batch.counted
        numbers = (targets.values > 0 if targets.outputs == 1 else targets.values).astype(np.intp)
        present = np.isin(labels.array, known.array)
        arriving, firsts = np.unique(numbers[order], return_index=True)
        start = 0
        for stop in [*np.sort(firsts[~present[arriving]]), len(order)]:
            if stop > start:
                places = np.maximum(present.cumsum() - 1, 0)[numbers]
                own = Targets.of_classes(places, int(present.sum()), targets.weights)
                own = replace(own, offset=targets.offset)
                yield Labels(labels.array[present]), Batch(batch.rows, own, order[start:stop])
            present[numbers[order[stop : stop + 1]]], start = True, stop
        batch = batch.of_rows(order[:0])  # Other classes may have only rows of no weight.
    yield labels, batch
