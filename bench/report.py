"""What a benchmark found, as lines for the terminal and as Markdown."""

from dataclasses import dataclass
from statistics import geometric_mean

import pytest

MEAN = "geometric mean"


@dataclass
class Result:
    group: str  # The caption of its table.
    case: str
    speedup: float | None  # The peer's time over ours.
    note: str  # The times, and the quality reached.

    @property
    def ratio(self) -> str:
        if self.speedup is None:
            return ""
        return f"{self.speedup:.{0 if self.speedup >= 20 else 1 if self.speedup >= 2 else 2}f}x"


def long(*values: object) -> object:
    """One case of a benchmark, as an extra that the performance page leaves out."""
    return pytest.param(*values, marks=pytest.mark.long)


def grouped(results: list[Result]) -> dict[str, list[Result]]:
    """The rows of each table. One with over two speed-ups ends with their geometric mean.

    A benchmark may report that last row itself, to give it a note.
    """
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.group, []).append(result)
    for group, rows in groups.items():
        if len(ratios := [row.speedup for row in rows if row.speedup]) > 2:
            note = rows.pop().note if rows[-1].case == MEAN else ""
            rows.append(Result(group, MEAN, geometric_mean(ratios), note))
    return groups


def plain(results: list[Result]) -> list[str]:
    lines = []
    for group, rows in grouped(results).items():
        lines += ["", group, *(f"  {row.case:<34}{row.ratio:>8}  {row.note}" for row in rows)]
    return lines


def markdown(results: list[Result]) -> list[str]:
    lines = []
    for group, rows in grouped(results).items():
        table = [("case", "speed-up", "result"), ("---", "---:", "---")]
        table += [(row.case, row.ratio, row.note) for row in rows]
        step = 1 if any(row.speedup for row in rows) else 2  # Skips an empty middle column.
        lines += ["", f"**{group}**", "", *(f"| {' | '.join(row[::step])} |" for row in table)]
    return lines
