"""`fit`: from Dask arrays to an ordinary fitted estimator."""

from typing import Any, TypeVar, cast

from distributed import Client

from fastsgd.core.row_data import RowData
from fastsgd.distributed._blocks import is_lazy
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._dataset import ClusterData
from fastsgd.estimators.attributes import install
from fastsgd.estimators.base import Trainable, job_of
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import HeldOut, validation_in_memory
from fastsgd.fitting.recipes import Exact, Stochastic, require_linear
from fastsgd.fitting.settings import new_job

E = TypeVar("E")
BATCH_SOLVERS = ("auto", "newton", "gd", "normal")


def fit(
    estimator: E,
    X: Any,
    y: Any,
    client: Client | None = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    offset_val: Any = None,
) -> E:
    """Fit an SGD, linear, polynomial or FM estimator on rows that stay on a cluster's workers.

    Parameters
    ----------
    estimator : estimator
        Fitted in place and returned. Its `n_jobs` counts the threads on each worker.
    X : Dask array or DataFrame
        Of sparse or dense blocks, of any sizes and with the rows in any order.
    y : Dask array or Series
        As in the estimator's `fit`.
    client : distributed.Client, optional
        By default the current one.
    sample_weight : Dask array, optional
        How much each row counts.
    offset : number or Dask array, optional
        Added to the score of each row, as in the `fit` of an SGD or linear estimator.
    X_val, y_val, offset_val : Dask arrays or arrays in memory, optional
        Rows that are scored after each epoch, as in the `fit` of the estimators that take them.

    Examples
    --------
    >>> import dask.array as da, distributed, fastsgd
    >>> X = da.random.default_rng(0).normal(size=(2000, 3), chunks=(500, 3))
    >>> with distributed.Client(processes=False, dashboard_address=None):
    ...     model = fastsgd.distributed.fit(fastsgd.LinearRegressor(), X, 2 * X[:, 0])
    >>> model.coef_[:1].round(2)
    array([2.])
    """
    require_supported(model := cast(Trainable, estimator))
    job = job_of(model)
    if offset is not None or offset_val is not None:
        require_linear(model, "An offset")
    held: HeldOut | None = validation_in_memory(X_val, RowData(y_val, offset=offset_val))
    if held and not job.stochastic:
        raise ValueError(f"{job.owner} has no epochs to score X_val after. Leave it out.")
    with Cluster(client) as cluster:
        data = ClusterData(cluster, job.owner, X, RowData(y, sample_weight, offset))
        if is_lazy(X_val):
            held = ClusterData(cluster, job.owner, X_val, RowData(y_val, offset=offset_val))
        install(model, driver.fit(job, data, held))
    return estimator


def require_supported(estimator: object) -> None:
    if not isinstance(estimator, Stochastic | Exact):
        raise TypeError(
            f"{type(estimator).__name__} cannot train on a cluster. Only fastsgd's SGD, linear, "
            "polynomial and FM estimators can."
        )
    job = new_job(estimator)
    if job.searches:
        raise ValueError(
            "alpha='auto' cannot search on a cluster. Find `alpha_` on a sample in memory, and "
            "pass that number."
        )
    if isinstance(estimator, Exact):
        if not job.criterion.loss_for().smooth:
            raise ValueError(
                f"loss={estimator.loss!r} is not smooth, so {job.owner} cannot fit it on a "
                "cluster. Use SGDClassifier or SGDRegressor."
            )
        if estimator.solver not in BATCH_SOLVERS:
            raise ValueError(
                f"solver={estimator.solver!r} needs all its rows on one machine. On a cluster, use "
                f"one of {', '.join(map(repr, BATCH_SOLVERS))}."
            )
