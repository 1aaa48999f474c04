"""A damaged file of a whole job is refused by name, or safe to ask. They seed the fuzzer."""

import copy
import random
import warnings
from contextlib import suppress

import numpy as np
import pytest

import fastsgd
from fastsgd.cli import main
from tests.estimators.saving.test_bad_files import REFUSED, load_or_none, mutate
from tests.model_files import pack, unpack
from tests.tables import homes

TAGS = "--target tags --multilabel --ignore sold"
JOBS = {
    "crosses": "--target sold --ignore tags --alpha 0.01 --cross city price --cross rooms listed",
    "hashed crosses": "--target sold --ignore tags --alpha 0.01 --cross city price --buckets 64",
    "exposure": "--target rooms --ignore tags --alpha 0.01 --loss poisson --exposure price",
    "sparse weights": f"{TAGS} --alpha 0.01 --prune 0.1",
    "label trees": f"{TAGS} --model label_tree --set n_trees=2",
}
TABLE, _, SOLD = homes()
TABLE = TABLE.assign(sold=SOLD, tags=[f"t{k % 150},u{k % 7}" for k in range(len(TABLE))])
ROWS = TABLE[:4].to_dict("records")


def trained(job, folder):
    TABLE.to_csv(source := folder / "homes.csv", index=False)
    line = ["train", source, "-o", folder / "model", "--text", "review", *JOBS[job].split()]
    with warnings.catch_warnings(action="ignore"):
        assert main([*map(str, line)]) == 0
    return unpack(folder / "model")


def ask(path):
    """Whether the file opens. Valid but absurd numbers may give an ordinary error or warning."""
    pipeline = load_or_none(path)
    try:
        predictor = fastsgd.Predictor(path)
    except ValueError as error:
        assert REFUSED in str(error)
        return False
    calls = [getattr(predictor, name, None) for name in ("predict", "top_k", "explain")]
    for call in filter(None, [*calls, pipeline and pipeline.predict]):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            call(ROWS)
    return True


@pytest.mark.parametrize("job", JOBS)
def test_mutated_fields_are_refused_or_usable(job, tmp_path, rounds=100):
    rng, path, original, opened = random.Random(job), tmp_path / "bad", trained(job, tmp_path), 0
    assert len(fastsgd.Predictor(tmp_path / "model").predict(ROWS)) == len(ROWS)
    for _ in range(rounds):
        tree, arrays = copy.deepcopy(original)
        with suppress(TypeError, ValueError), np.errstate(all="ignore"):  # An edit may not apply.
            mutate(tree, arrays, rng)
        pack(path, tree, arrays)
        opened += ask(path)
    assert 0 < opened < rounds / 2
