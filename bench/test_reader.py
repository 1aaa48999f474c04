"""Reading svmlight text, against scikit-learn."""

from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from bench.memory import resident_bytes
from fastsgd import load_svmlight


def test_load(race, report, data, tmp_path):
    path = tmp_path / "imdb.svm"
    X, y = data("imdb-tfidf", part="all")
    dump_svmlight_file(X.astype(float), y, str(path))
    one, two, peer = race(
        lambda _: load_svmlight(path),
        lambda _: load_svmlight(path, n_jobs=2),
        lambda _: load_svmlight_file(str(path)),
    )
    X, y = load_svmlight(path)
    result = sum(array.nbytes for array in (X.data, X.indices, X.indptr, y))
    group = f"load_svmlight, {path.stat().st_size / 1e6:.0f} MB (targets 10x, 17x; peak 1.5x)"
    for jobs, runs in ((1, one), (2, two)):
        before, peak = resident_bytes(
            "from fastsgd import load_svmlight", f"load_svmlight(sys.argv[1], n_jobs={jobs})", path
        )
        note = f"{runs.seconds:.3f} s against {peer.seconds:.3f} s"
        note += f"; peak memory {(peak - before) / result:.2f} x the result"
        report(group, f"n_jobs={jobs}", peer.seconds / runs.seconds, note)
