"""What each parameter may hold. A name means the same in every estimator."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fastsgd.core.regularization import PENALTIES
from fastsgd.models.function import MOST_DEGREE
from fastsgd.solvers.names import KERNELS, SAMPLINGS, SOLVERS, STEP_RULES

# The built-in types come first, as the abstract ones are slow to check for one row's answer.
_REAL, _WHOLE = (float, Real), (int, Integral, np.bool_)


class Allowed(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]


def one_of(options: Iterable[str | None]) -> Allowed:
    choices = tuple(options)
    return Allowed(
        f"one of {', '.join(map(repr, choices))}",
        lambda value: (value is None or isinstance(value, str)) and value in choices,
    )


def number(description: str, accepts: Callable[[float], bool]) -> Allowed:
    return Allowed(
        description,
        lambda value: isinstance(value, _REAL) and math.isfinite(value) and accepts(float(value)),
    )


def integer(least: int, most: float = math.inf) -> Allowed:
    return Allowed(
        f"an integer of at least {least}" + f" and at most {most}" * (most < math.inf),
        lambda value: isinstance(value, _WHOLE) and least <= int(value) <= most,
    )


def or_none(allowed: Allowed) -> Allowed:
    return Allowed(
        f"{allowed.description}, or None", lambda value: value is None or allowed.accepts(value)
    )


def _is_scorer(value: Any) -> bool:
    if not isinstance(value, str):
        return callable(value)
    from sklearn.metrics import get_scorer_names  # Slow to import.

    return value in get_scorer_names()


BOOLEAN = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
NOT_NEGATIVE = number("a number of at least 0", lambda value: value >= 0)
POSITIVE = number("a number above 0", lambda value: value > 0)
FRACTION = number("a number strictly between 0 and 1", lambda value: 0 < value < 1)

PARAMETERS = {
    "C": POSITIVE,
    "alpha": Allowed(
        "a number of at least 0, or 'auto'",
        lambda value: NOT_NEGATIVE.accepts(value) or one_of(["auto"]).accepts(value),
    ),
    "average": Allowed("True, False or a number of rows", integer(0).accepts),
    "beam": integer(1),
    "bounds": or_none(
        Allowed(
            "a pair (low, high)", lambda value: isinstance(value, tuple | list) and len(value) == 2
        )
    ),
    "cache_size": number("a number of MiB above 0", lambda value: 0 < value < 2**40),
    "class_weight": Allowed(
        "a dict, 'balanced' or None",
        lambda value: isinstance(value, Mapping) or one_of(["balanced", None]).accepts(value),
    ),
    # Below 0 the kernel is not positive definite, and the objective has no minimum.
    "coef0": NOT_NEGATIVE,
    "cv": or_none(
        Allowed(
            "an integer of at least 2, a splitter or pairs of row numbers",
            lambda value: (
                not isinstance(value, str)
                and (
                    integer(2).accepts(value)
                    or hasattr(value, "split")
                    or isinstance(value, Iterable)
                )
            ),
        )
    ),
    "degree": integer(1, MOST_DEGREE),
    "early_stopping": BOOLEAN,
    "epsilon": NOT_NEGATIVE,
    "eta0": NOT_NEGATIVE,
    "fit_intercept": BOOLEAN,
    "gamma": Allowed(
        "'scale', 'auto' or a number above 0",
        lambda value: POSITIVE.accepts(value) or one_of(["scale", "auto"]).accepts(value),
    ),
    "grow": BOOLEAN,
    "half_life": or_none(number("a number of rows of at least 1", lambda value: value >= 1)),
    "interaction_only": BOOLEAN,
    "kernel": one_of(KERNELS),
    "l1_radius": or_none(NOT_NEGATIVE),
    "l1_ratio": or_none(number("a number from 0 to 1", lambda value: 0 <= value <= 1)),
    "learning_rate": one_of(STEP_RULES),
    "max_iter": integer(1),
    "multi_class": one_of(["ovr", "multinomial"]),
    "n_buckets": Allowed(
        "'auto', None or an integer from 1 to 2^31 - 1",
        lambda value: one_of(["auto", None]).accepts(value) or integer(1, 2**31 - 1).accepts(value),
    ),
    "n_components": or_none(integer(1)),
    "n_factors": integer(1),
    "n_iter_no_change": integer(1),
    "n_jobs": or_none(
        Allowed("an integer other than 0", lambda value: isinstance(value, Integral) and value != 0)
    ),
    "n_trees": integer(1, 1000),
    "penalty": one_of(PENALTIES),
    "power": number("a number from 1 to 2", lambda value: 1 <= value <= 2),
    "power_t": number("a number", lambda value: True),
    "prune": NOT_NEGATIVE,
    "quantile": FRACTION,
    "random_state": or_none(
        Allowed(
            "an integer of at least 0 or a RandomState",
            lambda value: integer(0).accepts(value) or isinstance(value, np.random.RandomState),
        )
    ),
    "sampling": one_of(SAMPLINGS),
    "scoring": or_none(Allowed("a scikit-learn scorer, or the name of one", _is_scorer)),
    "shuffle": BOOLEAN,
    "solver": one_of(["auto", *SOLVERS]),
    "stopping": one_of(["objective", "weights"]),
    "threshold": number("a number from 0 to 1", lambda value: 0 <= value <= 1),
    "tol": or_none(NOT_NEGATIVE),
    "validation_fraction": FRACTION,
    "verbose": integer(0),
    "warm_start": BOOLEAN,
}
_TOP_K = {"k": integer(1)}


def check_parameters(
    owner: str, values: Mapping[str, object], table: Mapping[str, Allowed]
) -> None:
    for name, value in values.items():
        if not table[name].accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {table[name].description}. "
                f"Got {value!r} instead."
            )


def checked_k(k: int) -> int:
    check_parameters("top_k", {"k": k}, _TOP_K)
    return int(k)
