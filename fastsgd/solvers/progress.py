"""The progress bar, and the history of a fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

History = dict[str, list[float]]


def empty_history() -> History:
    return {"objective": [], "validation_score": [], "seconds": []}


class _Silent:
    def update(self, count: int = 1) -> None: ...
    def set_postfix(self, *args: object, **values: object) -> None: ...


@contextmanager
def progress_bar(verbose: int, total: int | None, unit: str) -> Iterator[Any]:
    """A tqdm bar on standard error, or a stand-in that costs nothing."""
    if not verbose:
        yield _Silent()
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, unit_scale=unit in ("rows", "B")) as bar:
        yield bar
