"""Pictures of fits. Needs matplotlib, which the `plot` extra installs."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

__all__ = ["alpha_search", "learning_curve", "path"]

_MOST_LINES = 200
_MOST_LABELS = 10  # The colours of matplotlib's default cycle.


def learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The objective after each epoch or iteration, and any validation score on a second axis.

    Parameters
    ----------
    model : fitted estimator
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import fastsgd
    >>> model = fastsgd.LinearClassifier().fit([[-1.0], [1.0]], [0, 1])
    >>> learning_curve(model).get_ylabel()
    'objective'
    """
    check_is_fitted(model)
    objective, scores = model.history_["objective"], model.history_["validation_score"]
    if model.n_iter_ and not len(objective):
        raise ValueError("This model has no history to draw: compact=True leaves it out of a file.")
    ax = ax or plt.subplots(layout="constrained")[1]
    lines = ax.plot(range(1, len(objective) + 1), objective, ".-", label="objective")
    ax.set(xlabel="iteration" if hasattr(model, "gap_") else "epoch", ylabel="objective")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if len(objective) and max(objective) > 30 * min(objective) > 0:
        ax.set_yscale("log")
    if len(scores):
        twin = ax.twinx()
        lines += twin.plot(range(1, len(scores) + 1), scores, ".-C1", label="validation score")
        twin.set_ylabel("validation score")
        twin.legend(handles=lines, loc="center right")
    return ax


def alpha_search(model: Any, *, ax: Axes | None = None) -> Axes:
    """The held-out score of each alpha that alpha="auto" tried, and a line at the chosen one.

    Parameters
    ----------
    model : fitted estimator
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(500, 40, random_state=0)
    >>> alpha_search(fastsgd.LinearClassifier(alpha="auto").fit(X, y)).get_xlabel()
    'alpha'
    """
    check_is_fitted(model)
    if not hasattr(model, "alpha_search_"):
        raise ValueError("This model has no search to draw. Fit it with alpha='auto'.")
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.plot(model.alpha_search_["alpha"], model.alpha_search_["score"], ".-")
    ax.axvline(model.alpha_, color="0.5", linestyle=":")
    name = model.scoring if isinstance(model.scoring, str) else "score"
    ax.set(xlabel="alpha", xscale="log", ylabel=f"held-out {name}")
    return ax


def path(alphas: Any, coefs: Any, *, ax: Axes | None = None) -> Axes:
    """Each weight against alpha, from `regularization_path`.

    Draws the 200 weights that grow largest, and names the first 10 of them.

    Parameters
    ----------
    alphas, coefs : arrays
        What `regularization_path` gave.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> path([1.0, 0.1], [[0.0, 0.0], [1.0, -2.0]]).get_xlabel()
    'alpha'
    """
    alphas, coefs = np.asarray(alphas, np.float64), np.asarray(coefs, np.float64)
    if alphas.ndim != 1 or coefs.ndim not in (2, 3) or len(coefs) != len(alphas) or not coefs.size:
        raise ValueError(
            f"coefs must hold one coef_ for each alpha, but their shapes are {coefs.shape} and "
            f"{alphas.shape}."
        )
    order, weights = np.argsort(alphas), coefs.reshape(len(alphas), -1)
    sizes = np.abs(weights).max(axis=0)
    drawn = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_LINES)]
    ax = ax or plt.subplots(layout="constrained")[1]
    for rank, at in enumerate(drawn):
        output, column = divmod(at, coefs.shape[-1])
        name = f"column {column}" + f", class {output}" * (weights.shape[1] > coefs.shape[-1])
        faint = {"color": "0.75", "linewidth": 0.6, "zorder": 1}
        style: dict[str, Any] = {"label": name} if rank < _MOST_LABELS else faint
        ax.plot(alphas[order], weights[order, at], **style)
    if alphas.min() > 0:
        ax.set_xscale("log")
    elif alphas.max() > 0:
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min())
    ax.set(xlabel="alpha", ylabel="weight")
    if len(drawn):
        ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
