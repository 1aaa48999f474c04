"""A checkpoint is a model file with one more section: where the epoch loop stood."""

import copy
import os
from time import monotonic
from typing import Any

import numpy as np

from fastsgd.estimators.saving.family import StochasticFamily
from fastsgd.estimators.saving.kinds import kind_of
from fastsgd.estimators.saving.model_file import open_model, read_estimator, write_estimator
from fastsgd.estimators.saving.state import write_state
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.io._archive import FLOATS, Members, Section, flatten, write_archive
from fastsgd.io._atomic import atomic_write
from fastsgd.solvers.epochs import Course, Outcome, new_stopping
from fastsgd.solvers.sources import Position
from fastsgd.solvers.stopping import ObjectiveStopping, Stopping, ValidationStopping, WeightStopping

SECONDS_APART = 60.0  # Within an epoch; the end of one is always saved.
MAY_DIFFER = ("max_iter", "n_jobs", "verbose")


class Checkpoint:
    """Of one fit: of this estimator, on the rows that `data` identifies, cut into `n_blocks`."""

    def __init__(
        self, path: str | os.PathLike[str], estimator: StochasticEstimator, data: str, n_blocks: int
    ) -> None:
        self.path, self.estimator, self.data, self.n_blocks = path, estimator, data, n_blocks
        family = kind_of(estimator)[1]
        assert isinstance(family, StochasticFamily)
        self.family, self.written = family, monotonic()

    def write_if_due(self, course: Course) -> None:
        if course.position.offset and monotonic() - self.written < SECONDS_APART:
            return
        model = copy.copy(self.estimator)
        model._keep(Outcome(course.learner, course.history), whole=True)
        members: Members = {}
        tree = write_estimator(model, compact=False) | {"checkpoint": self._write_course(course)}
        with atomic_write(self.path) as file:
            write_archive(file, flatten(tree, members), members)
        self.written = monotonic()

    def read(self) -> tuple[Course, int]:
        """The course, and the seed that it runs on."""
        with open_model(self.path) as tree:
            model = read_estimator(tree)
            if "checkpoint" not in tree.fields:
                self._refuse("it is a model, but not a checkpoint")
            stored = tree.section("checkpoint")
            self._require_same_fit(model, stored)
            if "_learner" not in vars(model):
                tree.refuse("training.state", "be present in a checkpoint")
            return self._read_course(model, stored), model._seed

    def _write_course(self, course: Course) -> dict[str, Any]:
        tally = course.tally
        return {
            "data": self.data,
            "blocks_per_epoch": self.n_blocks,
            "blocks_done": course.position.offset,
            "converged": course.converged,
            "constant_loss": course.constant_loss,
            "penalty": course.penalty,
            "seconds": course.seconds,
            "tally": {name: tally[name] for name in ("loss", "mistakes", "weight")},
            "stopping": self._write_stopping(course.stopping),
        }

    def _read_course(self, model: Any, stored: Section) -> Course:
        learner, history = model._learner, model.history_
        learner.streaming = False
        constant_loss, tally = stored.number("constant_loss"), stored.section("tally")
        stopping = new_stopping(model._plan(), learner, constant_loss)
        self._read_stopping(stopping, model, stored.section("stopping"))
        blocks_done = stored.integer("blocks_done", 0, self.n_blocks - 1)
        return Course(
            learner,
            stopping,
            constant_loss,
            Position(len(history["objective"]), blocks_done),
            history,
            stored.flag("converged"),
            stored.number("penalty", 0),
            {name: tally.number(name) for name in ("loss", "mistakes", "weight")},
            stored.number("seconds", 0),
        )

    def _write_stopping(self, stopping: Stopping) -> dict[str, Any]:
        fields: dict[str, Any] = {"stalled": stopping.stalled}
        if isinstance(stopping, WeightStopping):
            fields["previous"] = stopping.previous
        if isinstance(stopping, ObjectiveStopping | ValidationStopping):
            fields["best"] = stopping.best
        if isinstance(stopping, ValidationStopping):
            best = stopping.best_learner
            fields["best_state"] = best and write_state(best)
        return fields

    def _read_stopping(self, stopping: Stopping, model: Any, stored: Section) -> None:
        stopping.stalled = stored.integer("stalled")
        if isinstance(stopping, WeightStopping):
            stopping.previous = stored.array("previous", stopping.previous.shape, FLOATS)
        if isinstance(stopping, ObjectiveStopping | ValidationStopping):
            stopping.best = stored.number("best", finite=False)
        if isinstance(stopping, ValidationStopping) and stored.has("best_state"):
            stopping.best_learner = self.family.read_learner(model, stored.section("best_state"))

    def _require_same_fit(self, model: Any, stored: Section) -> None:
        wanted = self.estimator
        if type(model) is not type(wanted):
            self._refuse(f"it holds {type(model).__name__}, not {type(wanted).__name__}")
        if (
            stored.text("data") != self.data
            or model.n_features_in_ != wanted.n_features_in_
            or not np.array_equal(getattr(model, "classes_", ()), getattr(wanted, "classes_", ()))
        ):
            self._refuse("it was trained or validated on other data")
        if stored.integer("blocks_per_epoch") != self.n_blocks:
            self._refuse("a release that cuts other blocks wrote it")
        for name, value in wanted.get_params().items():
            earlier = getattr(model, name)
            drawn = all(isinstance(side, np.random.RandomState) for side in (value, earlier))
            if value != earlier and name not in MAY_DIFFER and not drawn:
                self._refuse(f"it was trained with {name}={earlier!r}, not {value!r}")

    def _refuse(self, cause: str) -> None:
        raise ValueError(
            f"Cannot resume from {os.fsdecode(self.path)}: {cause}. Start again without resume."
        )
