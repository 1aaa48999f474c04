"""What each parameter may hold. A name means the same in every estimator."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fastsgd.core.nonlinear import MOST_DEGREE
from fastsgd.core.penalty import PENALTIES
from fastsgd.solvers.order import SAMPLINGS
from fastsgd.solvers.rules import STEP_RULES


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
        lambda value: isinstance(value, Real) and math.isfinite(value) and accepts(float(value)),
    )


def integer(least: int, most: float = math.inf) -> Allowed:
    return Allowed(
        f"an integer of at least {least}" + f" and at most {most}" * (most < math.inf),
        lambda value: isinstance(value, Integral | np.bool_) and least <= int(value) <= most,
    )


def or_none(allowed: Allowed) -> Allowed:
    return Allowed(
        f"{allowed.description}, or None", lambda value: value is None or allowed.accepts(value)
    )


BOOLEAN = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
NOT_NEGATIVE = number("a number of at least 0", lambda value: value >= 0)
POSITIVE = number("a number above 0", lambda value: value > 0)
FRACTION = number("a number strictly between 0 and 1", lambda value: 0 < value < 1)

PARAMETERS = {
    "alpha": NOT_NEGATIVE,
    "average": Allowed("True, False or a number of rows", integer(0).accepts),
    "bounds": or_none(
        Allowed(
            "a pair (low, high)", lambda value: isinstance(value, tuple | list) and len(value) == 2
        )
    ),
    "class_weight": Allowed(
        "a dict, 'balanced' or None",
        lambda value: isinstance(value, Mapping) or one_of(["balanced", None]).accepts(value),
    ),
    "degree": integer(1, MOST_DEGREE),
    "early_stopping": BOOLEAN,
    "epsilon": NOT_NEGATIVE,
    "eta0": POSITIVE,
    "fit_intercept": BOOLEAN,
    "l1_radius": or_none(NOT_NEGATIVE),
    "interaction_only": BOOLEAN,
    "l1_ratio": or_none(number("a number from 0 to 1", lambda value: 0 <= value <= 1)),
    "learning_rate": one_of(STEP_RULES),
    "max_iter": integer(1),
    "multi_class": one_of(["ovr", "multinomial"]),
    "n_buckets": Allowed(
        "'auto', None or an integer from 1 to 2^31 - 1",
        lambda value: one_of(["auto", None]).accepts(value) or integer(1, 2**31 - 1).accepts(value),
    ),
    "n_factors": integer(1),
    "n_iter_no_change": integer(1),
    "n_jobs": or_none(
        Allowed("an integer other than 0", lambda value: isinstance(value, Integral) and value != 0)
    ),
    "penalty": one_of(PENALTIES),
    "power_t": number("a number", lambda value: True),
    "quantile": FRACTION,
    "random_state": or_none(
        Allowed(
            "an integer of at least 0 or a RandomState",
            lambda value: isinstance(value, np.random.RandomState) or integer(0).accepts(value),
        )
    ),
    "sampling": one_of(SAMPLINGS),
    "shuffle": BOOLEAN,
    "stopping": one_of(["objective", "weights"]),
    "tol": or_none(NOT_NEGATIVE),
    "validation_fraction": FRACTION,
    "verbose": integer(0),
    "warm_start": BOOLEAN,
}


@cache
def defaults_of(estimator_type: type) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(estimator_type).parameters.items()}


def check_parameters(estimator: object, table: Mapping[str, Allowed]) -> None:
    for name, value in vars(estimator).items():
        if name in table and not table[name].accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{table[name].description}. Got {value!r} instead."
            )
