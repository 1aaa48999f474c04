"""`fit`: from Dask arrays to an ordinary fitted estimator."""

from dataclasses import replace
from typing import Any, TypeVar

from distributed import Client

from fastsgd.core.rows import checked_rows
from fastsgd.distributed._blocks import blank_row, by_rows
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._exact import fit_exact, require_batch_solver
from fastsgd.distributed._intake import take_in
from fastsgd.distributed._layout import lay_out
from fastsgd.distributed._sgd import fit_sgd
from fastsgd.estimators.linear_base import BaseLinear
from fastsgd.estimators.stochastic import StochasticEstimator

E = TypeVar("E")


def fit(estimator: E, X: Any, y: Any, client: Client | None = None, sample_weight: Any = None) -> E:
    """Fit an SGD, linear, polynomial or FM estimator on rows that stay on a cluster's workers.

    Parameters
    ----------
    estimator : estimator
        Fitted in place and returned. Its `n_jobs` counts the threads on each worker.
    X : Dask array
        Of SciPy sparse or dense blocks, of any sizes and with the rows in any order.
    y, sample_weight : Dask arrays
        As in the estimator's `fit`.
    client : distributed.Client, optional
        By default the current one.
    """
    model: Any = estimator
    require_supported(model)
    X = by_rows(X)
    with model._changing() as draft, Cluster(client) as cluster:
        workers = cluster.workers()
        blank = draft._read_matrix(blank_row(X), reset=True)
        checked_rows(blank)  # Refuses a width past the limit.
        intake = take_in(cluster, draft, X, y, sample_weight)
        workers = workers or cluster.workers()  # Some clusters start theirs when work arrives.
        if isinstance(draft, StochasticEstimator):
            draft._draw_seed()
        plan = draft._plan()
        layout = lay_out(cluster, intake, X.shape[1], workers, draft.n_jobs, plan.seed)
        if isinstance(draft, StochasticEstimator):
            like = checked_rows(blank, layout.dtype), layout.typical
            plan = replace(plan, threads=layout.threads)
            draft._conclude(fit_sgd(layout, draft._new_learner(*like), plan, draft._start(*like)))
        else:
            draft._keep(fit_exact(layout, draft))
    return estimator


def require_supported(estimator: object) -> None:
    if not isinstance(estimator, StochasticEstimator | BaseLinear):
        raise TypeError(
            f"{type(estimator).__name__} cannot train on a cluster. Only fastsgd's SGD, linear, "
            "polynomial and FM estimators can."
        )
    estimator._check_parameters()
    if isinstance(estimator, BaseLinear):
        require_batch_solver(estimator)
