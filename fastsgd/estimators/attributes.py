"""An estimator's one `Fitted` value, and the fitted attributes, which are views of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fastsgd.fitting.fitted import Draft, Fitted


class Holder:
    """A fit makes a new `Fitted` and installs it, and a prediction reads one of them.

    So a failed fit leaves the old model, and other threads see the old model or the new.
    """

    _fitted = Fitted()


def fitted_of(holder: Holder) -> Fitted:
    return holder._fitted


def install(holder: Holder, fitted: Fitted) -> None:
    holder._fitted = fitted


class Derived:
    """A read-only attribute, worked out from a model that can predict."""

    def __init__(
        self, read: Callable[[Any], Any], needs: Callable[[Fitted], object] = lambda fitted: True
    ) -> None:
        self.read, self.needs = read, needs

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, holder: Holder | None, owner: type | None = None) -> Any:
        if holder is None:
            return self
        if not self.is_set(fitted := holder._fitted):
            raise AttributeError(f"{type(holder).__name__} has no {self.name} before it is fitted.")
        return self.read(fitted)

    def __set__(self, holder: Holder, value: Any) -> None:
        raise AttributeError(f"{self.name} of {type(holder).__name__} cannot be assigned.")

    def is_set(self, fitted: Fitted) -> bool:
        return fitted.can_predict and bool(self.needs(fitted))


class Field(Derived):
    """A field of one part of the `Fitted`, which may be assigned. `read` may reshape it."""

    def __init__(
        self,
        part: Literal["schema", "labels", "parts", "training"],
        field: str,
        read: Callable[[Fitted], object] | None = None,
        unset: int | None = None,
    ) -> None:
        super().__init__(read or self._value)
        self.part, self.field, self.unset = part, field, unset

    def __set__(self, holder: Holder, value: Any) -> None:
        fitted, value = holder._fitted, self.unset if value is None else value
        if self.part == "parts":
            draft = Draft(fitted.parts.function, fitted.parts.weights, fitted.parts.intercept)
            holder._fitted = fitted.with_parts(replace(draft, **{self.field: value}))
        else:
            part = replace(getattr(fitted, self.part), **{self.field: value})
            holder._fitted = replace(fitted, **{self.part: part})

    def __delete__(self, holder: Holder) -> None:
        self.__get__(holder)
        Field.__set__(self, holder, None)

    def is_set(self, fitted: Fitted) -> bool:
        value = self._value(fitted)
        return value is not None if self.unset is None else value != self.unset

    def _value(self, fitted: Fitted) -> object:
        return getattr(getattr(fitted, self.part), self.field)


def as_coef(by_output: np.ndarray, fitted: Fitted) -> np.ndarray:
    """scikit-learn leaves the axis of the outputs off a regressor's weights."""
    return by_output[0] if fitted.labels.classes is None else by_output


def read_only_by_output(fitted: Fitted) -> np.ndarray:
    """For a model whose `partial_fit` would not see an edit."""
    view = fitted.model.read_out().swapaxes(0, 1)
    view.flags.writeable = False
    return view
