from itertools import count

from fastsgd.core import gram
from fastsgd.solvers import names
from fastsgd.solvers.loop import Iteration, Loop, side_by_side
from fastsgd.solvers.sgd import adaptive, scaled


def halving(asked):
    for k in count():
        asked.append(k)
        yield Iteration(k, 0.5**k)


def test_it_asks_for_no_iteration_past_its_limit():
    loop, asked = Loop(3, validate=lambda candidate: 10.0 * candidate), []
    last, rule = loop.run(halving(asked))
    assert (last.candidate, last.score, rule, asked) == (2, 20, None, [0, 1, 2])
    assert loop.history["objective"] == [1, 0.5, 0.25]
    assert loop.history["validation_score"] == [0, 10, 20]
    assert loop.is_spent and loop.run(halving(asked)) == (None, None)


def test_every_rule_sees_every_iteration_and_solvers_share_the_limit():
    loop, seen = Loop(5), []

    def is_low(iteration):
        return iteration.objective < 0.3

    assert loop.run(halving([]), is_low, seen.append)[1] is is_low
    assert [iteration.candidate for iteration in seen] == [0, 1, 2]
    assert loop.run(halving([]), is_low)[1] is None
    assert loop.history["objective"] == [1, 0.5, 0.25, 1, 0.5]
    assert len(loop.history["seconds"]) == 5


def test_histories_of_separate_problems_add_up():
    short = {"objective": [4.0], "seconds": [1.0]}
    long = {"objective": [3.0, 2.0], "seconds": [1.0, 5.0]}
    expected = {"objective": [7, 6], "validation_score": [], "seconds": [2, 5]}
    assert side_by_side([short, long]) == expected


def test_the_names_are_those_that_the_solvers_know():
    assert (*adaptive.RULES, *scaled.SCHEDULES) == names.STEP_RULES
    assert gram.KERNELS == names.KERNELS
