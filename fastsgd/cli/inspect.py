"""fastsgd inspect"""

from argparse import Namespace
from typing import Any

import numpy as np

from fastsgd.cli.output import plain_label, show
from fastsgd.core.sparse_weights import Stored, count_above, entries
from fastsgd.encoders.table.encoder import TableEncoder, encoding_of, target_of
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.explaining import table_terms
from fastsgd.estimators.saving import read_model, steps_of
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.model_file import open_model
from fastsgd.models.label_tree import LabelTree

LARGEST = 10


def run(arguments: Namespace) -> None:
    with open_model(arguments.model) as tree:
        encoder, model = steps_of(whole := read_model(tree))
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
    if isinstance(encoder, TableEncoder):
        facts |= {"target": target_of(encoder), "roles": encoder.roles_}
        facts["crosses"] = encoder.crosses_
        if isinstance(model, LinearEstimator) and encoding_of(encoder).n_buckets is None:
            facts |= _columns(whole, fitted)
    if offset := fitted.schema.offset:
        facts["exposure" if offset.exposure else "offset"] = offset.column or True
    if separator := fitted.schema.label_separator:
        facts["label_separator"] = separator
    if hasattr(model, "classes_"):
        facts["classes"] = [plain_label(label) for label in model.classes_]
    for name in ("alpha_", "n_iter_", "solver_", "gap_", "n_buckets_", "intercept_"):
        if hasattr(model, name):
            facts["iterations" if name == "n_iter_" else name[:-1]] = getattr(model, name)
    if objectives := getattr(model, "history_", {}).get("objective"):
        facts["objective"] = objectives[-1]
    if isinstance(function := fitted.model.function, LabelTree):
        facts["nodes_by_depth"] = function.widths
        facts["nonzero_weights"] = count_above(fitted.model.held())
    elif isinstance(model, LinearEstimator) or hasattr(model, "coef_"):
        linear = isinstance(model, LinearEstimator)  # Its coef_ would make sparse weights dense.
        weights = fitted.model.held() if linear else np.atleast_2d(model.coef_).T
        facts["nonzero_weights"] = count_above(weights)
        if linear or (encoder and hasattr(model, "factors_")):
            facts["largest_weights"] = _largest(model, weights, encoder)
    show(facts | {"parameters": model.get_params()}, arguments.json)


def _columns(pipeline: Any, fitted: Fitted) -> dict[str, object]:
    from fastsgd.encoders.table.terms import movements

    moved = movements(table_terms(pipeline))
    if not (fitted.criterion and fitted.criterion.loss_for().power):
        return {"columns_as": "standard deviations of the score", "columns": moved}
    factors = {name: np.exp(min(deviation, 700)) for name, deviation in moved.items()}
    return {"columns_as": "typical factors, up or down", "columns": factors}


def _largest(model: Any, weights: Stored, encoder: Any) -> dict[str, float]:
    """Columns go by their names, or by their numbers as the training text wrote them."""
    names, largest = getattr(model, "feature_names_in_", None), {}
    if hasattr(encoder, "get_feature_names_out"):
        names = encoder.get_feature_names_out()
    from_one = fitted_of(model).schema.zero_based is False
    places, values = np.empty(0, np.int64), np.empty(0, weights.dtype)
    for piece in entries(weights):
        places, values = np.append(places, piece[0]), np.append(values, piece[1])
        kept = np.argsort(-np.abs(values), kind="stable")[:LARGEST]
        places, values = places[kept], values[kept]
    for place, value in zip(places.tolist(), values, strict=True):
        column, output = divmod(place, weights.shape[1])
        name = str(column + from_one if names is None else names[column])
        if weights.shape[1] > 1:
            name += f" for class {plain_label(model.classes_[output])}"
        largest[name] = value
    return largest
