"""The plan of a default fit, as a table: nothing is fitted until the last tests."""

from math import inf
from pathlib import Path

import pytest

from fastsgd import SGDClassifier
from fastsgd.solvers.auto.plan import FALLBACK, FINISH, TABLE, Facts, plan
from tests.samples import assert_same_model, logistic_problem


@pytest.mark.parametrize(
    ("facts", "methods"),
    [
        (Facts(extreme=True, small=True), "adaptive"),
        (Facts(small=True, hardness=3.1), "exact"),
        (Facts(small=True, l1_alone=True), "exact"),
        (Facts(small=True, hardness=inf), "exact"),
        (Facts(small=True, hardness=1001, search="path", has_duals=True), "exact"),
        (Facts(small=True, hardness=1000, search="path", has_duals=True), "dual exact"),
        (Facts(small=True, hardness=3), "dual exact"),
        (Facts(small=True, hardness=1, wide=True, search="path"), "dual exact"),
        (Facts(small=True, hardness=10, by_gap=False), "dual"),
        (Facts(hardness=1, hinge=True, search="last"), "adaptive exact"),
        (Facts(hardness=1, hinge=True, search="path"), "adaptive"),
        (Facts(hardness=1, hinge=True, search="last", wide=True), "dual"),
        (Facts(hardness=1, hinge=True), "dual exact"),
        (Facts(hardness=30), "dual exact"),
        (Facts(hardness=31), "adaptive exact"),
        (Facts(hardness=31, by_gap=False), "adaptive"),
        (Facts(hardness=31, search="path"), "adaptive"),
        (Facts(hardness=1000, search="path", has_duals=True), "dual"),
        (Facts(hardness=1001, search="path", has_duals=True), "adaptive"),
        (Facts(hardness=10_000, wide=True), "dual"),
        (Facts(hardness=10_001, wide=True), "adaptive exact"),
        (Facts(l1_alone=True), "smoothed adaptive exact"),
        (Facts(l1_alone=True, search="path"), "smoothed adaptive"),
        (Facts(l1_alone=True, by_gap=False), "adaptive"),
        (Facts(), "adaptive exact"),
    ],
)
def test_table(facts, methods):
    assert " ".join(stage.method.name.lower() for stage in plan(facts)) == methods


def test_the_manual_has_the_same_rows_in_the_same_order():
    page = (Path(__file__).parents[2] / "docs/explanation/default-fit.md").read_text("utf-8")
    stages = [*(row.stage for row in TABLE), FALLBACK, FINISH]
    places = [page.find(f"| {stage.method.value} | {stage.reason} |") for stage in stages]
    assert places[0] > 0 and places == sorted(places)


@pytest.mark.parametrize(("verbose", "printed"), [(1, False), (2, True)])
def test_verbose_2_prints_it(capsys, verbose, printed):
    SGDClassifier(verbose=verbose).fit(*logistic_problem(200, 5))
    out, err = capsys.readouterr()
    assert not out
    assert ("small, tall problem of hardness" in err and "1. an exact solver: " in err) == printed


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("max_iter", [1, 99])
def test_max_iter_chooses_no_solver(max_iter, penalty):
    X, y = logistic_problem(200, 5)
    model = SGDClassifier(penalty=penalty, max_iter=max_iter, random_state=0).fit(X, y)
    assert_same_model(model, SGDClassifier(penalty=penalty, random_state=0).fit(X, y))
