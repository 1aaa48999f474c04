"""What a fit minimises: in the user's words, and as solvers see it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields, replace

from fastsgd.core.loss import LOSSES, Loss
from fastsgd.core.regularization import Penalty

ClassWeight = Mapping[Hashable, float] | str | None


@dataclass(frozen=True, slots=True)
class Problem:
    loss: Loss
    penalty: Penalty
    fit_intercept: bool = True
    outputs: int = 1
    regression: bool = False

    @property
    def one_vs_rest(self) -> bool:
        """Whether it has several outputs, each of which is a two-class problem of its own."""
        return self.outputs > 1 and not self.loss.joint


@dataclass(frozen=True, slots=True, kw_only=True)
class Criterion:
    """The parameters that say what is minimised, and so what a score means, under their names."""

    regression: bool
    loss: str
    penalty: str | None = "l2"
    alpha: float = 1.0
    l1_ratio: float | None = None
    fit_intercept: bool = True
    epsilon: float = 0.1
    quantile: float = 0.5
    power: float = 1.5
    class_weight: ClassWeight = None
    multi_class: str = "ovr"

    def loss_for(self, outputs: int = 1) -> Loss:
        if outputs > 1 and self.multi_class == "multinomial":
            return LOSSES["multinomial"]
        loss = LOSSES[self.loss]
        return loss.shaped(float(getattr(self, loss.shaped_by))) if loss.shaped_by else loss

    def problem(self, outputs: int = 1) -> Problem:
        penalty = Penalty.named(self.penalty, self.alpha, self.l1_ratio)
        intercept = bool(self.fit_intercept)
        return Problem(self.loss_for(outputs), penalty, intercept, outputs, self.regression)

    def frozen(self) -> "Criterion":
        """With its own class weights, since the user's may be edited later."""
        if not isinstance(self.class_weight, Mapping):
            return self
        return replace(self, class_weight=dict(self.class_weight))


CRITERION = frozenset(field.name for field in fields(Criterion)) - {"regression"}
