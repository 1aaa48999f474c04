"""What a fit minimises. It is frozen when the fit starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastsgd.core.loss import Loss, loss_of
from fastsgd.core.regularization import Penalty


@dataclass(frozen=True, slots=True)
class Problem:
    loss: Loss
    penalty: Penalty
    fit_intercept: bool = True
    outputs: int = 1
    regression: bool = False

    @classmethod
    def of(cls, parameters: Mapping[str, Any], outputs: int = 1) -> "Problem":
        """From the parameters of an estimator, of which only classifiers have `multi_class`."""
        return cls(
            loss_of(parameters, outputs),
            Penalty.named(parameters["penalty"], parameters["alpha"], parameters.get("l1_ratio")),
            bool(parameters["fit_intercept"]),
            outputs,
            "multi_class" not in parameters,
        )
