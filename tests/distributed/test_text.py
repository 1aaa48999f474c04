"""The manual's example of hashing text, on a real cluster."""

from contextlib import nullcontext

import fastsgd
from fastsgd.distributed import fit
from tests.test_docs import EXAMPLE, ROOT, text
from tests.texts import assert_same_matrix


def test_the_manuals_example(client):
    page = text(ROOT / "docs/how-to/dask.md")
    example = next(
        each["code"] for each in EXAMPLE.finditer(page) if "HashingVectorizer" in each[0]
    )
    names = {"__name__": "__main__", "fastsgd": fastsgd, "fit": fit}
    names |= dict.fromkeys(["LocalCluster", "Client"], lambda *_, **__: nullcontext())
    exec(example, names)
    whole = names["hasher"].transform(names["reviews"]["text"])
    assert names["X"].numblocks == (4, 1)
    assert_same_matrix(names["X"].compute(), whole)
    assert names["model"].score(whole, names["reviews"]["liked"]) == 1
