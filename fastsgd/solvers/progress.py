"""The progress bar."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol


class Bar(Protocol):
    def update(self, count: int = 1, /) -> object: ...
    def set_postfix(self, values: Mapping[str, float], /, refresh: bool) -> None: ...


class Silent:
    def update(self, count: int = 1, /) -> None: ...
    def set_postfix(self, values: Mapping[str, float], /, refresh: bool) -> None: ...


@contextmanager
def progress_bar(verbose: int, total: int | None, unit: str) -> Iterator[Bar]:
    """A tqdm bar on standard error, or a stand-in that costs nothing."""
    if not verbose:
        yield Silent()
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, unit_scale=unit in ("rows", "B")) as bar:
        yield bar
