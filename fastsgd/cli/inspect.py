"""fastsgd inspect"""

from argparse import Namespace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.cli.output import plain_label, show
from fastsgd.encoders.table.encoder import target_of
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.saving import read_model, steps_of
from fastsgd.fitting.model_file import open_model

LARGEST = 10


def run(arguments: Namespace) -> None:
    with open_model(arguments.model) as tree:
        encoder, model = steps_of(read_model(tree))
        fitted = fitted_of(model)
        facts: dict[str, Any] = {
            "estimator": tree.text("estimator"),
            "format_version": tree.integer("version"),
            "written_by": tree.text("written_by"),
            "n_features": model.n_features_in_,
            "zero_based": fitted.schema.zero_based,
            "training_state": fitted.learner is not None,
            "checkpoint": "checkpoint" in tree.fields,
        }
    if encoder is not None:
        facts["encoder"] = type(encoder).__name__
    if hasattr(encoder, "roles_"):
        facts |= {"target": target_of(encoder), "roles": encoder.roles_}
    if offset := fitted.schema.offset:
        facts["exposure" if offset.exposure else "offset"] = offset.column or True
    if hasattr(model, "classes_"):
        facts["classes"] = [plain_label(label) for label in model.classes_]
    for name in ("alpha_", "n_iter_", "solver_", "gap_", "n_buckets_", "intercept_"):
        if hasattr(model, name):
            facts["iterations" if name == "n_iter_" else name[:-1]] = getattr(model, name)
    if objectives := getattr(model, "history_", {}).get("objective"):
        facts["objective"] = objectives[-1]
    if hasattr(model, "coef_"):
        weights = sp.coo_array(model.coef_.reshape(len(model.intercept_), -1))
        facts["nonzero_weights"] = weights.nnz
        if isinstance(model, LinearEstimator) or (encoder and hasattr(model, "factors_")):
            facts["largest_weights"] = _largest(model, weights, encoder)
    show(facts | {"parameters": model.get_params()}, arguments.json)


def _largest(model: Any, weights: sp.coo_array, encoder: Any) -> dict[str, float]:
    """Columns go by their names, or by their numbers as the training text wrote them."""
    names, largest = getattr(model, "feature_names_in_", None), {}
    if hasattr(encoder, "get_feature_names_out"):
        names = encoder.get_feature_names_out()
    from_one = fitted_of(model).schema.zero_based is False
    for at in np.argsort(-np.abs(weights.data), kind="stable")[:LARGEST]:
        column = weights.col[at]
        name = str(column + from_one if names is None else names[column])
        if weights.shape[0] > 1:
            name += f" for class {plain_label(model.classes_[weights.row[at]])}"
        largest[name] = weights.data[at]
    return largest
