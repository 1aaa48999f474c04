"""The edges of what `predict` reads and prints."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import fastsgd


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_text_without_rows_still_gets_its_header(run):
    fastsgd.LinearClassifier().fit(np.eye(2), [0, 1]).save("m")
    assert run("predict m - --top 1 --zero-based").out == "label_1,score_1\n"
    assert run("predict m absent --top 1", status=1).out == ""


def test_a_kept_column_may_be_spelt_as_the_file_has_it(run):
    model = make_pipeline(fastsgd.TableEncoder(), fastsgd.LinearClassifier())
    fastsgd.save(model.fit({"city": ["Oslo", "Lima"] * 10}, ["cold", "warm"] * 10), "m")
    Path("t.csv").write_text("City,id\nLima,1\n")
    assert run("predict m t.csv --keep City").out == "City,prediction\nLima,warm\n"


def test_a_lacking_offset_gets_no_advice_for_python(run):
    fastsgd.LinearRegressor().fit(np.eye(2), [0, 1], offset=[1, 2]).save("m")
    warning = run("predict m - --zero-based", b"0 0:1\n").err
    assert "taken to be 0" in warning and "offset=" not in warning


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_table_of_another_width_is_refused(run, command):
    fastsgd.LinearClassifier().fit(np.eye(2), [0, 1]).save("m")
    Path("t.csv").write_text("a,y\n1,1\n")
    assert "expecting 2 features" in run(f"{command} m t.csv --target y", status=1).err
