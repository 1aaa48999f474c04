"""Pictures of fits. Needs matplotlib, which the `plot` extra installs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fastsgd.estimators.explaining import table_terms
from fastsgd.io._table import listed

if TYPE_CHECKING:
    from fastsgd.encoders.table.terms import Term

__all__ = ["alpha_search", "effects", "learning_curve", "path"]

_MOST_LINES = 200
_MOST_LABELS = 10  # The colours of matplotlib's default cycle.
_MOST_PANELS = 12
_MOST_LEVELS = 20  # Of a bar chart, or of categories along a heat map.


def learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The objective after each epoch or iteration, and any validation score on a second axis.

    Parameters
    ----------
    model : fitted estimator, or a Pipeline that ends in one
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import fastsgd
    >>> model = fastsgd.LinearClassifier().fit([[-1.0], [1.0]], [0, 1])
    >>> learning_curve(model).get_ylabel()
    'objective'
    """
    model = _estimator_of(model)
    if not hasattr(model, "history_"):
        raise ValueError(f"A {type(model).__name__} keeps no history to draw.")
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
    model : fitted estimator, or a Pipeline that ends in one
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(500, 40, random_state=0)
    >>> alpha_search(fastsgd.LinearClassifier(alpha="auto").fit(X, y)).get_xlabel()
    'alpha'
    """
    model = _estimator_of(model)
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


def effects(model: Any, *, columns: Sequence[str | tuple[str, str]] | None = None) -> Figure:
    """What `fastsgd.effects` gives: a curve for numbers, bars for levels, a heat map for a cross.

    A date has a panel for each of its parts. A panel shows at most the 20 levels or words that
    matter most, and at most ten classes. A heat map shows the one class that its cross moves most.

    Parameters
    ----------
    model : fitted Pipeline of a TableEncoder and an SGD or Linear estimator
    columns : list of str or (str, str), optional
        The columns and crosses to draw. By default, the 12 panels that move the score most.

    Examples
    --------
    >>> import fastsgd
    >>> from sklearn.pipeline import make_pipeline
    >>> model = make_pipeline(fastsgd.TableEncoder(), fastsgd.LinearRegressor())
    >>> effects(model.fit({"city": ["Oslo", "Lima"] * 10}, [14, 6] * 10)).axes[0].get_title()
    'city'
    """
    terms = table_terms(model)
    if columns is None:
        terms = sorted(terms, key=lambda term: -term.variance())[:_MOST_PANELS]
    else:
        asked = [columns] if isinstance(columns, str) else columns
        own = [[term for term in terms if _names(term.key) == _names(key)] for key in asked]
        if not own or not all(own):
            known = [*dict.fromkeys(_title(term.key) for term in terms)]
            raise ValueError(f"columns must name some of the model's: {listed(known)}.")
        terms = [term for some in own for term in some]
    across, classes = min(len(terms), 3), getattr(model, "classes_", ())
    down = -(-len(terms) // across)
    figure = plt.figure(figsize=(4.4 * across, 3.8 * down), layout="constrained")
    # Names are the user's text, in which a dollar starts no formula.
    with plt.rc_context({"text.parse_math": False}):
        for place, term in enumerate(terms, 1):
            ax = figure.add_subplot(down, across, place)
            ax.set_title(f"{_title(term.key)} {term.part}".strip())
            (_draw_cross if len(term.axes) > 1 else _draw_column)(ax, term, classes)
    return figure


def _estimator_of(model: Any) -> Any:
    check_is_fitted(model)
    return model[-1] if isinstance(model, Pipeline) else model


def _names(key: str | Sequence[str]) -> list[str]:
    return [key] if isinstance(key, str) else sorted(key)


def _title(key: str | tuple[str, str]) -> str:
    return key if isinstance(key, str) else " & ".join(key)


def _strongest_outputs(term: "Term", count: int) -> np.ndarray:
    return np.sort(np.argsort(-(term.shares @ term.effects.power(2)), kind="stable")[:count])


def _draw_column(ax: Axes, term: "Term", classes: Sequence[object]) -> None:
    (names, numbers), outputs = term.axes[0], _strongest_outputs(term, _MOST_LABELS)
    values = term.effects[:, outputs].toarray()
    labels = [str(classes[k]) if term.effects.shape[1] > 1 else None for k in outputs]
    if numbers is not None and np.isfinite(numbers).sum() > 2 and term.part != "weekday":
        on_line = np.isfinite(numbers)
        for k, label in enumerate(labels):
            ax.plot(numbers[on_line], values[on_line, k], f".-C{k}", label=label)
            for at in np.flatnonzero(~on_line):  # A gap, or the rare values.
                ax.axhline(
                    values[at, k], color=f"C{k}", linestyle=":", label=None if k else names[at]
                )
        ax.set_ylabel("effect on the score")
        if not (numbers[on_line] % 1).any():  # There is no month 2.5.
            ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    else:
        shown = np.argsort(-term.shares * (values**2).sum(axis=1), kind="stable")[:_MOST_LEVELS]
        shown = np.sort(shown) if numbers is not None else shown[np.argsort(-values[shown, 0])]
        height = 0.8 / len(labels)
        for k, label in enumerate(labels):
            places = np.arange(len(shown)) - 0.4 + height * (k + 0.5)
            ax.barh(places, values[shown, k], height, label=label)
        ax.set_yticks(range(len(shown)), [names[k][:24] for k in shown], fontsize="x-small")
        ax.invert_yaxis()
        ax.set_xlabel("effect on the score")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small")


def _draw_cross(ax: Axes, term: "Term", classes: Sequence[object]) -> None:
    (output,), spots = _strongest_outputs(term, 1), []
    sides = zip(term.axes, term.places, (ax.xaxis, ax.yaxis), strict=True)
    for k, ((names, numbers), places, side) in enumerate(sides):
        weights = np.bincount(places, term.shares, len(names))
        most = _MOST_LEVELS if numbers is None else _MOST_LINES
        shown = np.sort(np.argsort(-weights, kind="stable")[: min(most, np.count_nonzero(weights))])
        spots.append(np.where(np.isin(places, shown), shown.searchsorted(places), -1))
        ticks = range(0, len(shown), 1 if numbers is None else len(shown) // 10 + 1)
        labels = [names[shown[at]][:20] for at in ticks]
        side.set_ticks(ticks, labels, fontsize="small", rotation=0 if k else 90)
        side.set_label_text("" if isinstance(term.key, str) else term.key[k])
    (xs, ys), values = spots, term.effects[:, [output]].toarray()[:, 0]
    grid, kept = np.full((ys.max() + 1, xs.max() + 1), np.nan), (xs >= 0) & (ys >= 0)
    grid[ys[kept], xs[kept]] = values[kept]
    reach = np.abs(values[kept]).max(initial=1e-12)
    image = ax.imshow(grid, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto", origin="lower")
    of_class = f" of {classes[output]}" if term.effects.shape[1] > 1 else ""
    ax.figure.colorbar(image, ax=ax, label=f"effect on the score{of_class}")
