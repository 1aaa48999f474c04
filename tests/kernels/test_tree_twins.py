"""The three parts of a label tree, each against plain NumPy or an independent optimum."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.preprocessing import normalize

from fastsgd import LabelTreeClassifier, constants, reference
from fastsgd._kernels.tree.collecting import select
from fastsgd.core.arrays import Scratch
from fastsgd.core.problem import Criterion
from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import Batch, Targets
from fastsgd.estimators.attributes import fitted_of
from fastsgd.models.label_tree import LabelTree, search
from fastsgd.models.model import Model
from fastsgd.solvers.tree import clustering, collector, nodes
from fastsgd.solvers.tree.examples import Examples


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("n_trees", [1, 3])
@pytest.mark.parametrize("beam", [1, 3, 100])
@pytest.mark.parametrize("widths", [[1, 2], [1, 4, 23], [1, 16, 32, 101]])
def test_beam_search(widths, beam, n_trees, logistic, dtype):
    rng = np.random.default_rng(0)
    orders = np.array([rng.permutation(widths[-1]) for _ in range(n_trees)], np.int32)
    tree = LabelTree(np.array(widths), orders, logistic)
    # Empty columns, short ones, those of the directory, and full ones.
    shape, shares = (40, tree.n_outputs), np.linspace(0, 1, 40)[:, None] ** 3
    weights = (rng.normal(size=shape) * (rng.random(shape) < shares)).astype(np.float32) / 4
    intercept = rng.normal(size=tree.n_outputs) / 4 - 0.5
    X = rng.normal(size=(25, 40)) * (rng.random((25, 40)) < np.linspace(0, 0.9, 25)[:, None])
    model, rows = Model(tree, tree.indexed(weights), intercept), sp.csr_array(X.astype(dtype))
    expected = reference.beam_scores(X, weights, intercept, widths, orders, beam, logistic)

    for floor in (-1.0, np.median(expected[expected > 0]) * 1.001):
        counts, labels, scores = search(model, rows, beam, 1, floor=floor)
        found = sp.csr_array((scores, labels, np.append(0, counts.cumsum())), expected.shape)
        assert_allclose(found.toarray(), expected * (expected > floor), rtol=1e-5)
    _, labels, scores = search(model, rows, beam, 1, k=2)
    assert_array_equal(labels.reshape(-1, 2), np.argsort(-expected)[:, :2])
    assert_allclose(scores.reshape(-1, 2), -np.sort(-expected)[:, :2], rtol=1e-5)


def examples_of(X, Y, weights=None):
    return Examples.of(Batch.of(checked_rows(X), Targets.of_labels(sp.csr_array(Y), weights)), 1)


@pytest.mark.parametrize("n_labels", [2, 31, 200])
def test_halving_ends_where_spherical_2_means_would_stay(n_labels, monkeypatch):
    monkeypatch.setattr(constants, "CLUSTER_SETTLED", 0.0)
    monkeypatch.setattr(constants, "COLUMN_MASS", 5.0)
    monkeypatch.setattr(constants, "CLUSTER_ROUNDS", 100)
    monkeypatch.setattr(clustering, "ROWS_PER_TASK", 50)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 30)) * (rng.random((300, 30)) < 0.3)
    Y, weights = rng.random((300, n_labels)) < 0.05, rng.integers(3, size=300).astype(float)
    vectors = normalize((Y.T * weights) @ normalize(X))
    vectors = normalize(vectors / np.sqrt(np.maximum((vectors**2).sum(axis=0), 5.0)))
    for order in clustering.clustered_labels(
        examples_of(X, Y, weights), [1, 2, n_labels], [0, 7], threads=2
    ):
        assert sorted(order) == list(range(n_labels))
        first, second = np.split(vectors[order], [n_labels // 2])
        one, other = normalize([first.sum(axis=0), second.sum(axis=0)])
        assert (first @ (one - other)).min() > (second @ (one - other)).max() - 1e-5


@pytest.mark.parametrize("n_labels", [2, 96, 97, 1536, 1537, 100_000])
def test_the_halvings_give_the_nodes_their_labels(n_labels):
    widths = clustering.tree_widths(n_labels).tolist()
    bounds = clustering.label_bounds(widths)
    assert np.diff(bounds[-2]).max() <= 96
    assert all(below <= 16 * width for width, below in pairwise(widths[:-1]))
    cuts = [0, n_labels]
    for splits in clustering.halvings(widths):
        assert {(start, stop) for start, _, stop in splits} <= set(pairwise(cuts))
        cuts = sorted([*cuts, *(middle for _, middle, _ in splits)])
        for start, middle, stop in splits:  # A node is cut out whole before it is cut up.
            for own in bounds[:-1]:
                assert middle in own or not ((start < own) & (own < stop)).any()
    assert cuts == bounds[-2].tolist()


def test_labels_of_one_topic_share_a_leaf():
    rng = np.random.default_rng(0)
    topics = rng.permutation(160) % 8
    X = np.c_[[topics // 4, topics // 2 % 2, topics % 2]].T * 2 - 1.0
    X = X * [9, 3, 1] + rng.normal(size=X.shape) / 20
    (order,) = clustering.clustered_labels(
        examples_of(X, np.eye(160, dtype=bool)), [1, 2, 8, 160], [0], 1
    )
    assert (np.ptp(topics[order].reshape(8, 20), axis=1) == 0).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("loss", "C"), [("squared_hinge", 1), ("squared_hinge", 20), ("log_loss", 10)]
)
def test_each_node_is_near_its_own_optimum(isa, loss, C, weighted, monkeypatch):
    monkeypatch.setattr(constants, "LEAF_LABELS", 20)
    rng = np.random.default_rng(0)
    X = rng.random((300, 60)) * (rng.random((300, 60)) < 0.1)
    Y = X @ rng.normal(size=(60, 38)) > 2
    weights = rng.integers(4, size=300) / 2 if weighted else np.ones(300)
    bias = constants.NODE_BIAS**0.5
    fitted = LabelTreeClassifier(loss=loss, C=C, prune=0).fit(X, Y, weights if weighted else None)
    model, unit = fitted_of(fitted).model, np.c_[normalize(X), np.full(300, bias)]
    found = iter(np.vstack([model.weights.toarray(), model.intercept / bias]).T)
    (order,), widths = model.function.labels, model.function.widths
    assert widths.tolist() == [1, 2, 38]

    def beneath(width, node):
        return Y[:, order[node * 38 // width : (node + 1) * 38 // width]].any(axis=1)

    def objective(w, rows, signs, costs):
        margins = signs * (rows @ w)
        if loss == "log_loss":
            losses, slopes = np.logaddexp(0, -margins), -1 / (1 + np.exp(margins))
        else:
            losses, slopes = np.maximum(1 - margins, 0) ** 2, -2 * np.maximum(1 - margins, 0)
        return w @ w / 2 + costs @ losses, w + rows.T @ (costs * slopes * signs)

    for width, below in pairwise(widths):
        for child in range(below):
            own = beneath(width, child * width // below) | (width == 1)
            problem = unit[own], 2.0 * beneath(below, child)[own] - 1, C * weights[own]
            problem[2][...] *= constants.INNER_C if width == 1 else 1
            best, w = minimize(objective, np.zeros(61), problem, "L-BFGS-B", True).fun, next(found)
            if beneath(below, child)[weights > 0].any():
                assert objective(w, *problem)[0] < 1.01 * best


@pytest.mark.parametrize("least", [1, 10**6])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_are_collected_in_any_order(seed, least, monkeypatch):
    monkeypatch.setattr(collector, "LEAST_MERGED", least)
    rng, columns = np.random.default_rng(seed), np.arange(50, dtype=np.int32)
    weights = (rng.normal(size=(50, 320)) * np.linspace(0, 3, 50)[:, None]).astype(np.float32)
    intercept, collected = rng.normal(size=320), collector.NodeCollector(50, 320)
    for first in 16 * np.argsort(np.arange(20) + 3 * seed * rng.normal(size=20)):
        pieces = [select(weights[:, first : first + 16].copy(), columns, first, 16, 1.0)]
        collected.add(nodes.Trained(first, intercept[first : first + 16], pieces, first != 32))
    assert_array_equal(collected.finish().toarray(), weights * (abs(weights) > 1))
    assert_array_equal(collected.intercept, intercept)
    assert not collected.converged


def test_two_callers_share_the_blocks_of_a_node():
    rng, loss = np.random.default_rng(0), Criterion(regression=False, loss="log_loss").loss_for()
    examples = examples_of(rng.random((100, 9)), rng.random((100, 40)) < 0.2)
    node = nodes.Node(np.arange(40, dtype=np.int32), np.arange(41), 0, True, seed=0)
    alone, shared = (nodes.NodeTrainer(node, examples, loss, 1.0, 0.1) for _ in range(2))
    one, other = (shared.train(Scratch()) for _ in range(2))
    found = [next(one), next(other), *one, *other]
    assert [block.first_output for block in found] == [0, 16, 32]
    for block, expected in zip(found, alone.train(Scratch()), strict=True):
        assert_array_equal(block.intercept, expected.intercept)
        assert_array_equal(*(np.concatenate(each.pieces) for each in (block, expected)))
