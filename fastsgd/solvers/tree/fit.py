"""From rows to label trees."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from fastsgd.core.arrays import Scratch
from fastsgd.core.loss import Loss
from fastsgd.core.targets import Batch
from fastsgd.core.tasks import share_out
from fastsgd.models.label_tree import LabelTree, first_children
from fastsgd.models.model import Model
from fastsgd.solvers.lanes.block import LANES
from fastsgd.solvers.loop import empty_history
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.task import Outcome
from fastsgd.solvers.tree.clustering import clustered_labels, label_bounds, tree_widths
from fastsgd.solvers.tree.collector import NodeCollector
from fastsgd.solvers.tree.examples import LEAST_COST, MOST_COST, Examples
from fastsgd.solvers.tree.nodes import Node, NodeTrainer


@dataclass(frozen=True, slots=True)
class TreeSettings:
    C: float
    n_trees: int
    prune: float
    verbose: int = 0
    seed: int = 0


def fit_trees(batch: Batch, loss: Loss, settings: TreeSettings, threads: int) -> Outcome:
    examples = Examples.of(batch, threads)
    if (C := max(settings.C * examples.heaviest, LEAST_COST)) > MOST_COST:
        raise ValueError(
            f"C times the largest row weight is {C:.3g}, but the limit is {MOST_COST:g}. Lower C, "
            "or scale the row weights down."
        )
    widths = tree_widths(examples.n_labels)
    threads = min(threads, settings.n_trees * -(-examples.n_labels // LANES))  # Each needs room.
    seeds = np.random.default_rng(settings.seed).integers(1 << 62, size=settings.n_trees).tolist()
    with progress_bar(settings.verbose, len(seeds) * int(widths[1:].sum()), "nodes") as bar:
        orders = clustered_labels(examples, widths.tolist(), seeds, threads)
        tree = LabelTree(widths, orders, loss.logistic)
        collector = NodeCollector(batch.rows.n_columns, tree.n_outputs)
        trainers = [
            NodeTrainer(node, examples, loss, C, settings.prune) for node in nodes_of(tree, seeds)
        ]

        def train(scratch: Scratch, task: int, thread: int) -> None:
            for block in trainers[task % len(trainers)].train(scratch):
                collector.add(block)
                bar.update(len(block.intercept))

        # One leaf can be a third of the work. So the nodes are offered again and again, and a
        # thread that has run out of them joins in with the blocks of one that is unfinished.
        share_out(partial(train, Scratch()), len(trainers) * threads, threads)
    model, complaints = Model(tree, tree.indexed(collector.finish()), collector.intercept), []
    cost = settings.C * batch.targets.total_weight() / len(batch.counted)
    if settings.prune > 5 * cost:  # A row adds at most twice its cost to a weight.
        complaints.append(
            f"C times the mean row weight is {cost:.3g}, which leaves few weights above "
            f"prune={settings.prune}. Raise C or the row weights, or lower prune."
        )
    if not collector.converged:
        complaints.append(
            f"Some nodes had not converged, with C times the mean row weight at {cost:.3g}. Lower "
            "C, or scale the row weights down."
        )
    return Outcome(model, empty_history(), solvers=(), complaints=complaints)


def nodes_of(tree: LabelTree, seeds: list[int]) -> list[Node]:
    """Those that have children, in the order of the outputs: the largest of a tree come first."""
    nodes, widths, first_output = [], tree.widths.tolist(), 0
    all_bounds = label_bounds(widths)
    for labels, seed in zip(tree.labels, seeds, strict=True):
        for depth, (width, below) in enumerate(pairwise(widths), 1):
            for start, stop in pairwise(first_children(width, below).tolist()):
                bounds, first = all_bounds[depth][start : stop + 1], first_output + start
                own = labels[bounds[0] : bounds[-1]]
                nodes.append(Node(own, bounds - bounds[0], first, depth == 1, seed + first))
            first_output += below
    return nodes
