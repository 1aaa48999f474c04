"""Reading svmlight text, against scikit-learn."""

import tracemalloc

from sklearn.datasets import load_svmlight_file

from fastsgd import dump_svmlight, load_svmlight


def test_load(race, report, data, tmp_path):
    path = tmp_path / "imdb.svm"
    X, y = data("imdb-tfidf", part="all")
    dump_svmlight(X.astype(float), y, path)
    one, two, peer = race(
        lambda _: load_svmlight(path),
        lambda _: load_svmlight(path, n_jobs=2),
        lambda _: load_svmlight_file(str(path)),
    )
    for jobs, runs in ((1, one), (2, two)):
        tracemalloc.start()
        result = load_svmlight(path, n_jobs=jobs)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        del result
        note = f"{runs.seconds:.3f} s against {peer.seconds:.3f} s; peak {peak / kept:.2f} x result"
        group = f"load_svmlight, {path.stat().st_size / 1e6:.0f} MB (targets 10x and 17x)"
        report(group, f"n_jobs={jobs}", peer.seconds / runs.seconds, note)
