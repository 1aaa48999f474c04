"""The fitted attributes, which are views of an estimator's one `Fitted` value."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fastsgd.fitting.fitted import Fitted


class Derived:
    """A read-only attribute, worked out from a model that can predict."""

    def __init__(
        self, read: Callable[[Any], Any], needs: Callable[[Fitted], object] = lambda fitted: True
    ) -> None:
        self.read, self.needs = read, needs

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        if not self.is_set(fitted := estimator.__fastsgd_fitted__):
            raise AttributeError(
                f"{type(estimator).__name__} has no {self.name} before it is fitted."
            )
        return self.read(fitted)

    def __set__(self, estimator: Any, value: Any) -> None:
        raise AttributeError(f"{self.name} of {type(estimator).__name__} cannot be assigned.")

    def is_set(self, fitted: Fitted) -> bool:
        return fitted.can_predict and bool(self.needs(fitted))


class Field(Derived):
    """A field of one part of the `Fitted`, which may be assigned. `read` may reshape it."""

    def __init__(self, part: str, field: str, read: Callable[[Fitted], Any] | None = None) -> None:
        super().__init__(read or self._value)
        self.part, self.field = part, field

    def __set__(self, estimator: Any, value: Any) -> None:
        fitted = estimator.__fastsgd_fitted__
        part = replace(getattr(fitted, self.part), **{self.field: value})
        estimator.__fastsgd_fitted__ = replace(fitted, **{self.part: part})

    def __delete__(self, estimator: Any) -> None:
        self.__get__(estimator)
        Field.__set__(self, estimator, None)

    def is_set(self, fitted: Fitted) -> bool:
        return self._value(fitted) is not None

    def _value(self, fitted: Fitted) -> Any:
        return getattr(getattr(fitted, self.part), self.field)


def as_coef(by_output: Any, fitted: Fitted) -> Any:
    """scikit-learn leaves the axis of the outputs off a regressor's weights."""
    return by_output[0] if fitted.labels.classes is None else by_output


def read_only_by_output(fitted: Fitted) -> Any:
    """For a model whose `partial_fit` would not see an edit."""
    view = fitted.model.read_out().swapaxes(0, 1)
    view.flags.writeable = False
    return view
