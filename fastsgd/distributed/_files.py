"""The command's route of training on a cluster, whose workers read the files."""

from dataclasses import replace

from distributed import Client

from fastsgd.core.row_data import RowData
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._dataset import ClusterData
from fastsgd.distributed._svmlight import read_files
from fastsgd.distributed._train import require_supported
from fastsgd.files.batch import require_rows
from fastsgd.files.numbers import NumberInput
from fastsgd.files.training import NumberFiles, Trained, held_out
from fastsgd.fitting import driver
from fastsgd.fitting.job import Job
from fastsgd.fitting.recipes import Recipe
from fastsgd.fitting.saved import Saved


def fit_on_cluster(recipe: Recipe, job: Job, files: NumberFiles, address: str) -> Trained:
    files.require_text("--scheduler")
    require_supported(recipe)
    with Client(address, set_as_default=False) as client:
        X, y, zero_based = read_files(files.names, files.options(), client)
        require_rows(X.shape[0], files.names)
        validation = files.validation(NumberInput(X.shape[1], zero_based))
        with Cluster(client) as cluster:
            data = ClusterData(cluster, job.owner, X, RowData(y))
            fitted = driver.fit(job, data, held_out(job, validation))
    return Trained(
        Saved(recipe, replace(fitted, schema=replace(fitted.schema, zero_based=zero_based))),
        X.shape[0],
        validation,
    )
