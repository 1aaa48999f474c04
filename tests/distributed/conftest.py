import dask
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="package")
def client():
    """Three worker processes, so that the tree of sums is uneven."""
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        # So long after a worker's death, the cluster closes it for good if it is down once more.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"}),
        LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=100,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
