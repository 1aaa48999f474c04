"""Epochs of dual steps for a one-vs-rest or multilabel model, a block of outputs at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from threading import Lock
from typing import NamedTuple

import numpy as np

from fastsgd import constants
from fastsgd.core.arrays import Scratch
from fastsgd.core.tasks import map_tasks
from fastsgd.models.model import Model
from fastsgd.solvers.candidate import Candidate, Iterate
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.exact.stopping import StallTest
from fastsgd.solvers.lanes.ascent import BlockAscent
from fastsgd.solvers.lanes.assembly import Assembly
from fastsgd.solvers.lanes.problems import Problems
from fastsgd.solvers.loop import History, Iteration, Loop, side_by_side
from fastsgd.solvers.plateau import new_plateau
from fastsgd.solvers.source import MemorySource
from fastsgd.solvers.task import Outcome, Task

USUAL_GAP = 0.01  # Chooses the precision of a fit that aims at none.


class _Summary(NamedTuple):
    history: History  # Its last objective is exact.
    excess: float  # Over the optimum, at most.
    least: float  # What that is a share of.
    ended: bool  # By itself, and not for lack of epochs.


class _Progress:
    """Moves the bar as if all the outputs took their steps together."""

    def __init__(self, loop: Loop[Candidate], outputs: int) -> None:
        self._loop, self._outputs, self._steps, self._lock = loop, outputs, 0, Lock()

    def advance(self, outputs: int, rows: int) -> None:
        with self._lock:
            rows, self._steps = divmod(self._steps + outputs * rows, self._outputs)
            self._loop.advance(rows)


class _Run:
    """A block's own loop. It ends with a proof, or when the gap closes too slowly."""

    def __init__(self, fit: "_Fit", outputs: np.ndarray, scratch: Scratch) -> None:
        self._fit, self._goal, settings = fit, fit.task.settings.gap, fit.task.settings
        self.ascent, self.ended = BlockAscent(fit.problems, outputs, scratch), False
        self._loop: Loop[BlockAscent] = Loop(fit.limit)
        self._stalls = StallTest(self._goal or 0.0, fit.patience)
        self._epochs = self.ascent.epochs(
            -1.0 if self._goal is None else self._goal,
            settings.sampling,
            partial(fit.progress.advance, len(outputs)),
        )

    def go_on(self, epochs: int | None = None) -> "_Run":
        if not self.ended:
            self.ended = self._loop.run(islice(self._epochs, epochs), self._is_over)[1] is not None
        return self

    def _is_over(self, epoch: Iteration[BlockAscent]) -> bool:
        if self._goal is None:
            return False
        return self._stalls(epoch) or (epoch.proven and epoch.distance <= self._goal)

    def summary(self) -> _Summary:
        ascent, history, proof = self.ascent, self._loop.history, self.ascent.proof
        added = self._fit.problems.objective.l2 - self._fit.task.problem.penalty.l2
        history["objective"][-1] = float(proof.values.sum() - added / 2 * proof.squares.sum())
        least = max(proof.bounds.sum(), ascent.floors.sum())
        ended = self.ended or ascent.gap <= (self._goal or -1.0)
        return _Summary(history, ascent.gap * least, least, ended)


class _Fit:
    def __init__(
        self, task: Task[MemorySource], loop: Loop[Candidate], objective: Objective, patient: bool
    ) -> None:
        self.task, self.loop, settings = task, loop, task.settings
        goal = USUAL_GAP if settings.gap is None else settings.gap
        self.problems = Problems(objective, goal, settings.seed, task.start)
        self.groups, self.limit = self.problems.groups(), loop.limit - loop.count
        # An exact solver, which takes the outputs one by one, is no match for several blocks.
        patient |= len(self.groups) > 1
        self.patience = constants.BLOCK_EPOCHS if patient else constants.DUAL_EPOCHS
        self.progress, self.summaries = _Progress(loop, task.problem.outputs), list[_Summary]()
        self.assembly = self._new_assembly()

    def one_after_another(self) -> tuple[Model, bool]:
        """The model, and whether training ended by itself."""
        finished: list[None] = []

        def train(scratch: Scratch, outputs: np.ndarray) -> _Summary:
            run = _Run(self, outputs, scratch).go_on()
            self.assembly.add(run.ascent)
            finished.append(None)
            shown = {"block": len(finished), "of": len(self.groups)}
            self.loop.bar.set_postfix(shown, refresh=False)
            return run.summary()

        self.summaries = map_tasks(partial(train, Scratch()), self.groups, self.task.source.threads)
        del self.problems  # The model can take the memory of the packed rows.
        history = side_by_side([summary.history for summary in self.summaries])
        for key, values in history.items():
            self.loop.history[key] += values
        shown = {"epoch": self.loop.count, "objective": history["objective"][-1]}
        self.loop.bar.set_postfix(shown, refresh=False)
        return self.assembly.model(), all(summary.ended for summary in self.summaries)

    def abreast(self) -> tuple[Model, bool]:
        """The same with the whole model at hand after each epoch, and all blocks in memory."""
        task, problems = self.task, self.problems
        shape = problems.n_columns, task.problem.outputs
        task.room(8 * shape[1] * (problems.packed.rows.n_rows + 3 * shape[0]))
        runs = [_Run(self, outputs, Scratch()) for outputs in self.groups]
        dtype = task.source.dtype

        def advance(run: _Run) -> _Summary:
            self.assembly.add(run.go_on(1).ascent)
            return run.summary()

        def epochs() -> Iterator[Iteration[Candidate]]:
            while True:
                self.assembly = self._new_assembly()
                self.summaries = map_tasks(advance, runs, task.source.threads)
                model = self.assembly.model()
                value = sum(summary.history["objective"][-1] for summary in self.summaries)
                iterate = Iterate(model.read_out(), model.intercept, dtype)
                yield Iteration(iterate, value, self.gap, proven=True)

        start = Iterate(np.zeros(shape, dtype), problems.objective.constant, dtype)
        plateau = new_plateau(task, start, problems.objective.constant_loss)
        by_gap = task.settings.gap is not None
        last, rule = self.loop.run(
            epochs(), (lambda _: all(run.ended for run in runs)) if by_gap else plateau
        )
        assert last is not None
        return plateau.result(last.candidate).model(), rule is not None

    @property
    def gap(self) -> float:
        return sum(own.excess for own in self.summaries) / sum(own.least for own in self.summaries)

    def _new_assembly(self) -> Assembly:
        task = self.task
        return Assembly(self.problems, task.source.dtype, task.room, task.settings.on_path)


def train(
    task: Task[MemorySource], loop: Loop[Candidate], objective: Objective, patient: bool
) -> Outcome:
    """As `dual.train`."""
    fit = _Fit(task, loop, objective, patient)
    watched = task.validation is not None or task.settings.stopping != "objective"
    model, ended = fit.abreast() if watched else fit.one_after_another()
    rows, complaints = loop.count * task.source.n_rows, [] if ended else task.unconverged()
    outcome = Outcome(model, loop.history, rows, ["sdca"], complaints, gap=fit.gap)
    return replace(outcome, duals=fit.assembly.duals, is_compact=not watched)
