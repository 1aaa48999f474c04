"""Constructor parameters in the model file."""

from typing import Any

from fastsgd.estimators.base import Estimator
from fastsgd.estimators.parameters import check_parameters
from fastsgd.io._archive import Damaged, Section
from fastsgd.io._values import read_value, write_value


def write_parameters(estimator: Estimator) -> dict[str, Any]:
    return {
        name: write_value(value, name) for name, value in estimator.get_params(deep=False).items()
    }


def read_parameters(estimator_type: type[Estimator], parameters: Section) -> Any:
    """An unfitted estimator. A parameter that is newer than the file keeps its default."""
    estimator = estimator_type()
    known = estimator.get_params(deep=False)
    for name in parameters.fields:
        if name not in known:
            parameters.refuse(
                name, f"be a parameter of {estimator_type.__name__}; a newer fastsgd may know it"
            )
        setattr(estimator, name, read_value(parameters, name))
    try:
        check_parameters(estimator, estimator._allowed)
        estimator._penalty()
    except (ValueError, OverflowError) as error:
        raise Damaged(str(error).rstrip(".")) from None
    return estimator
