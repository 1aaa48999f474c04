"""Files read on the workers, from Python and from the command."""

import json

import numpy as np
import pytest

import fastsgd
from fastsgd.cli import main
from fastsgd.distributed import read_svmlight
from tests.samples import logistic_problem

pytestmark = pytest.mark.usefixtures("client")


@pytest.mark.parametrize("first_column", [0, 1])
def test_ranges_and_files_share_one_base_and_width(tmp_path, first_column):
    paths = [tmp_path / name for name in ("a", "empty", "b.gz", "c")]
    paths[0].write_bytes(b"\xef\xbb\xbf1 2:1 3:2\r\n# note\n\n0 4:5\n" + b"1 3:1 2:7 4:0.5\n" * 3)
    paths[1].touch()
    fastsgd.dump_svmlight(np.eye(9)[2:], np.arange(7), paths[2], zero_based=True)
    paths[3].write_text(f"0 2:1\n1 {first_column}:3")
    X, y = read_svmlight(paths, block_bytes=11, dtype=np.float32)
    width = 9 - first_column
    parts = [fastsgd.load_svmlight(p, n_features=width, zero_based=not first_column) for p in paths]
    assert X.numblocks[0] > len(paths) and X.dtype == np.float32
    np.testing.assert_array_equal(X.compute().toarray(), np.vstack([X.toarray() for X, _ in parts]))
    np.testing.assert_array_equal(y.compute(), np.concatenate([y for _, y in parts]))


def test_errors_give_the_file_and_its_own_line(tmp_path):
    path = tmp_path / "rows.txt"
    path.write_text("1 0:1\n" * 20 + "1 5:1\n")
    with pytest.raises(ValueError, match=r"rows.txt, line 21: '5:1'.*n_features=5"):
        read_svmlight(path, n_features=5, block_bytes=40)
    path.write_text("1 1:1\n" * 20 + "1 7:\n")
    with pytest.raises(ValueError, match=r"rows.txt, line 21: '7:'"):
        read_svmlight(path, block_bytes=40)
    with pytest.raises(FileNotFoundError, match="missing"):
        read_svmlight([path, tmp_path / "missing"])


def test_the_command_trains_on_the_cluster(client, tmp_path, monkeypatch, capsys):
    X, y = logistic_problem(4000, 5)
    monkeypatch.chdir(tmp_path)
    fastsgd.dump_svmlight(X, y, "rows", zero_based=False)
    command = ["train", "rows", "-o", "model", "--scheduler", client.scheduler.address]
    assert main([*command, "--solver", "auto", "--valid", "rows", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["rows"], summary["zero_based"]) == (4000, False) and "validation" in summary
    best = fastsgd.LinearClassifier().fit(X, y).objective(X, y)
    assert fastsgd.load("model").objective(X, y) == pytest.approx(best, rel=1e-4)

    assert main([*command, "--model", "kernel_svm"]) == 1
    assert "KernelClassifier cannot train on a cluster" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main([*command, "--stream"])


def test_a_pattern_stands_for_its_files(tmp_path, monkeypatch):
    (folder := tmp_path / "[odd]").mkdir()
    monkeypatch.chdir(folder)
    for label, name in enumerate(["part-a", "part-b", "other", "[o]ther"]):
        (folder / name).write_text(f"{label} 1:1\n")
    assert read_svmlight(["part-*", "[o]ther"])[1].compute().tolist() == [0, 1, 3]
    with pytest.raises(FileNotFoundError, match=r"none-\*"):
        read_svmlight("none-*")


def test_a_line_of_counts_holds_for_the_whole_file(tmp_path):
    (path := tmp_path / "rows").write_text("20 7 2\n" + "1 1:1\n" * 20)
    assert read_svmlight(path, block_bytes=40)[0].compute().shape == (20, 7)
    path.write_text("21 7 2\n" + "1 1:1\n" * 20)
    with pytest.raises(ValueError, match="has 20 rows"):
        read_svmlight(path, block_bytes=40)
