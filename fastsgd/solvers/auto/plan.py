"""From a few facts about a problem to the stages that fit it. Nothing here looks at the data.

docs/explanation/default-fit.md has the same table, row by row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from math import inf
from typing import Literal, NamedTuple

from fastsgd.constants import EASY, HARDEST_ON_PATH, HARDEST_TALL, HARDEST_WIDE


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    hardness: float = inf  # Infinite where dual steps cannot start: see `measure`.
    l1_alone: bool = False  # Whether they could start, but for the lack of an L2 penalty.
    hinge: bool = False
    wide: bool = False  # As many columns as rows, or more.
    breadth: float = 0.0  # Columns over rows, if the outputs take their dual steps in blocks.
    small: bool = False  # An exact solver can afford hundreds of passes.
    extreme: bool = False  # The squares of its numbers may overflow or vanish in float64.
    by_gap: bool = True  # The fit stops by its objective, and so aims at a gap.
    has_duals: bool = False  # From the fit of a neighbouring alpha.
    search: Literal["path", "last"] | None = None  # Its place in a search for alpha.

    @property
    def easy(self) -> float:
        """The hardness up to which dual steps beat an exact solver even on a small problem."""
        return HARDEST_ON_PATH if self.has_duals else EASY

    @property
    def hardest(self) -> float:
        """The hardness up to which dual steps are the quickest way."""
        if self.wide:
            return HARDEST_WIDE
        # Blocks are so much quicker than adaptive steps that nearly wide rows count as wide.
        nearly_wide = HARDEST_WIDE * self.breadth**2
        return max(HARDEST_ON_PATH if self.has_duals else HARDEST_TALL, nearly_wide)


class Method(Enum):
    DUAL = "dual steps"
    SMOOTHED = "dual steps with a little L2"
    ADAPTIVE = "adaptive steps"
    EXACT = "an exact solver"


class Stage(NamedTuple):
    method: Method
    reason: str


class Row(NamedTuple):
    applies: Callable[[Facts], bool]
    stage: Stage


# The first row that applies gives the first stage.
TABLE = (
    Row(
        lambda facts: facts.extreme,
        Stage(Method.ADAPTIVE, "the other methods would square numbers that are out of range"),
    ),
    Row(
        lambda facts: facts.small and facts.by_gap and facts.hardness > facts.easy,
        Stage(Method.EXACT, "the problem is so small that epochs would only delay it"),
    ),
    Row(
        lambda facts: facts.hinge and not facts.wide and facts.search is not None,
        Stage(
            Method.ADAPTIVE, "their mean scores better than an iterate with many rows on the kink"
        ),
    ),
    Row(
        lambda facts: facts.hardness <= facts.hardest,
        Stage(Method.DUAL, "a few epochs get close, and the gap proves it"),
    ),
    Row(
        lambda facts: facts.l1_alone and facts.by_gap,
        Stage(Method.SMOOTHED, "dual steps need an L2 penalty, and a weak one hardly matters"),
    ),
    Row(
        lambda facts: True,
        Stage(Method.ADAPTIVE, "they need no penalty, and the columns' scales do not slow them"),
    ),
)
FALLBACK = Stage(Method.ADAPTIVE, "no harmless L2 penalty may be strong enough")
FINISH = Stage(Method.EXACT, "the epochs may have proved nothing")


def plan(facts: Facts) -> list[Stage]:
    """A later stage runs only if those before it have not reached the goal."""
    first = next(row.stage for row in TABLE if row.applies(facts))
    stages = [first, FALLBACK] if first.method is Method.SMOOTHED else [first]
    return [*stages, FINISH] if _needs_finish(facts, first.method) else stages


def _needs_finish(facts: Facts, first: Method) -> bool:
    if first is Method.EXACT or facts.extreme or not facts.by_gap:
        return False
    # On a large problem it would hardly change a score, or be slower than dual steps on wide rows.
    return facts.small or not (facts.search == "path" or (facts.wide and first is Method.DUAL))


def describe(facts: Facts, stages: list[Stage]) -> str:
    shape = f"{'small' if facts.small else 'large'}, {'wide' if facts.wide else 'tall'}"
    hardness = f" of hardness {facts.hardness:.3g}" if facts.hardness < inf else ""
    lines = [f"Plan for a {shape} problem{hardness}:"]
    for number, stage in enumerate(stages, 1):
        lead = "if need be, " * (number > 1)
        lines.append(f"  {number}. {lead}{stage.method.value}: {stage.reason}")
    return "\n".join(lines)
