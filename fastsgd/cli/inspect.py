"""fastsgd inspect"""

from argparse import Namespace

import numpy as np

from fastsgd.cli.output import plain_label, show
from fastsgd.core.sparse_weights import Stored, count_above, entries
from fastsgd.encoders.saved import SavedTable
from fastsgd.fitting import recipes
from fastsgd.fitting.explaining import terms_in
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.model_file import open_model
from fastsgd.fitting.saved import Saved
from fastsgd.models.label_tree import LabelTree
from fastsgd.models.polynomial import Polynomial

Facts = dict[str, object]
LARGEST = 10


def run(arguments: Namespace) -> None:
    with open_model(arguments.model) as tree:
        saved = Saved.read(tree)
        facts: Facts = {
            "estimator": saved.kind,
            "format_version": tree.integer("version"),
            "written_by": tree.text("written_by"),
            "n_features": saved.fitted.schema.n_features,
            "zero_based": saved.fitted.schema.zero_based,
            "training_state": saved.fitted.learner is not None,
            "checkpoint": "checkpoint" in tree.fields,
        }
    if facts["zero_based"] is None and not arguments.json:  # It is only for svmlight text.
        del facts["zero_based"]
    facts |= _of_input(saved) | _of_fit(saved.fitted) | _of_weights(saved)
    parameters = dict(sorted(recipes.parameters_of(saved.recipe).items()))
    show(facts | {"parameters": parameters}, arguments.json)


def _of_input(saved: Saved) -> Facts:
    encoder, fitted = saved.encoder, saved.fitted
    facts: Facts = {} if encoder is None else {"encoder": encoder.kind}
    if isinstance(encoder, SavedTable):
        table = encoder.encoding
        facts |= {"target": table.target, "roles": table.roles, "crosses": table.pairs}
        if isinstance(saved.recipe, recipes.OneWeightAColumn) and table.n_buckets is None:
            facts |= _of_columns(encoder, fitted)
    if offset := fitted.schema.offset:
        facts["exposure" if offset.exposure else "offset"] = offset.column or True
    if separator := fitted.schema.label_separator:
        facts["label_separator"] = separator
    if fitted.labels.classes is not None:
        facts["classes"] = [plain_label(label) for label in fitted.labels.array]
    return facts


def _of_columns(encoder: SavedTable, fitted: Fitted) -> Facts:
    from fastsgd.encoders.table.terms import movements

    moved = movements(terms_in(encoder.encoding, fitted))
    if not (fitted.criterion and fitted.criterion.loss_for().power):
        return {"columns_as": "standard deviations of the score", "columns": moved}
    factors = {name: np.exp(min(deviation, 700)) for name, deviation in moved.items()}
    return {"columns_as": "typical factors, up or down", "columns": factors}


def _of_fit(fitted: Fitted) -> Facts:
    function, training = fitted.model.function, fitted.training
    if isinstance(function, LabelTree):
        return {"nodes_by_depth": function.widths}
    known: Facts = {
        "alpha": fitted.criterion and fitted.criterion.alpha,
        "iterations": training.iterations,
        "solver": training.solver,
        "gap": training.gap,
    }
    facts = {name: value for name, value in known.items() if value is not None}
    if isinstance(function, Polynomial):
        facts["n_buckets"] = function.n_buckets
    facts["intercept"] = fitted.model.intercept
    if objectives := (fitted.history() or {}).get("objective"):
        facts["objective"] = objectives[-1]
    return facts


def _of_weights(saved: Saved) -> Facts:
    """Of an FM, those of its linear part."""
    recipe, weights = saved.recipe, saved.fitted.model.held()
    if isinstance(recipe, recipes.Kernels):
        return {}
    if factors := isinstance(recipe, recipes.Factors):
        weights = np.asarray(weights)[..., 0]
    facts: Facts = {"nonzero_weights": count_above(weights)}
    if isinstance(recipe, recipes.OneWeightAColumn) or (factors and saved.encoder):
        facts["largest_weights"] = _largest(saved, weights)
    return facts


def _largest(saved: Saved, weights: Stored) -> dict[str, float]:
    """Columns go by their names, or by their numbers as the training text wrote them."""
    schema, largest = saved.fitted.schema, {}
    names = schema.names if saved.encoder is None else saved.encoder.encoding.names()
    places, values = np.empty(0, np.int64), np.empty(0, weights.dtype)
    for piece in entries(weights):
        places, values = np.append(places, piece[0]), np.append(values, piece[1])
        kept = np.argsort(-np.abs(values), kind="stable")[:LARGEST]
        places, values = places[kept], values[kept]
    for place, value in zip(places.tolist(), values, strict=True):
        column, output = divmod(place, weights.shape[1])
        name = str(column + (schema.zero_based is False) if names is None else names[column])
        if weights.shape[1] > 1:
            name += f" for class {plain_label(saved.fitted.labels.array[output])}"
        largest[name] = value
    return largest
