"""A checkpoint is a model file with one more section: where the epoch loop stood."""

import os
import zlib
from dataclasses import replace
from time import monotonic

import numpy as np

from fastsgd.core.targets import Batch
from fastsgd.fitting.fitted import Fitted, Training, read_seed
from fastsgd.fitting.job import Job
from fastsgd.fitting.model_file import (
    Parameters,
    open_model,
    read_parameters,
    storable,
    tree_of,
    write_model,
)
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.stream import StreamSource
from fastsgd.io._archive import Section, Tree
from fastsgd.solvers.plateau import new_plateau
from fastsgd.solvers.sgd.epochs import Run, outcome_of
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.sgd.state import read_centering, read_state, write_centering, write_state
from fastsgd.solvers.source import Batches, Position, Source
from fastsgd.solvers.task import Task

SECONDS_APART = 60.0  # Within an epoch; the end of one is always saved.
MAY_DIFFER = ("max_iter", "n_jobs", "verbose")
_TALLY = ("loss", "mistakes", "weight")


class Checkpoint:
    """Of one streamed fit. `defaults` stand for the parameters that are newer than the file."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        resume: bool,
        parameters: Parameters,
        defaults: Parameters,
    ) -> None:
        self.path, self.parameters, self.defaults = path, storable(parameters), defaults
        self.resumes = resume and os.path.exists(path)
        self.more: Tree = {}  # Further fields of the file, such as an encoder's.

    def settled(self, job: Job) -> Job:
        """With what the run to resume has chosen: its seed, its alpha, whether it stops early."""
        if not self.resumes:
            return job
        with open_model(self.path) as tree:
            if "checkpoint" not in tree.fields:
                self._refuse("it is a model, but not a checkpoint")
            if (kind := tree.text("estimator")) != job.owner:
                self._refuse(f"it holds {kind[:40]}, not {job.owner}")
            job, stored = (
                job.seeded(read_seed(tree.section("training"))),
                tree.section("parameters"),
            )
            job = job.at(stored.number("alpha", 0)) if job.searches else job
            settings = job.settings
            assert isinstance(settings, SGDSettings)
            # An FM's default once was False, and the program that resumes is the same.
            if settings.optional_stopping and stored.raw("early_stopping") is False:
                self.parameters["early_stopping"] = False
                job = replace(job, settings=replace(settings, stopping="objective"))
        return job

    def open(
        self, job: Job, reader: Reader, task: Task[Source], held: Batches | None
    ) -> Run | None:
        """The run to resume, if there is one."""
        assert isinstance(task.source, StreamSource)
        self.job, self.reader, self.task, self.written = job, reader, task, monotonic()
        self.parameters["alpha"] = job.criterion.alpha
        self.data = f"{task.source.cache.digest}/{held.fold(_digest) if held else ''}"
        self.n_blocks = task.source.n_blocks
        if not self.resumes:
            return None
        with open_model(self.path) as tree:
            fitted = self._same_fit(tree)
            if fitted.training.learner is None:
                tree.refuse("training.state", "be present in a checkpoint")
            return self._read_run(tree.section("checkpoint"), fitted.training)

    def write_if_due(self, run: Run) -> None:
        if run.position.offset and monotonic() - self.written < SECONDS_APART:
            return
        job, reader, learner = self.job, self.reader, run.learner
        assert isinstance(learner, Learner)
        plain = learner.copy().finished() if learner.centering else learner
        outcome = outcome_of(plain, run.history, job.threads)
        training = Training.of(outcome, job.settings.seed)
        fitted = Fitted(reader.schema, reader.labels, outcome.model, None, training)
        tree = tree_of(job.owner, self.parameters, fitted)
        write_model(self.path, tree | self.more | {"checkpoint": self._write_run(run, learner)})
        self.written = monotonic()

    def _write_run(self, run: Run, learner: Learner) -> Tree:
        fields: Tree = {
            "data": self.data,
            "blocks_per_epoch": self.n_blocks,
            "blocks_done": run.position.offset,
            "converged": run.converged,
            "constant_loss": run.constant_loss,
            "penalty": run.penalty,
            "seconds": run.seconds,
            "tally": {name: run.tally[name] for name in _TALLY},
            "stopping": run.plateau.write(),
        }
        if centering := learner.centering:
            fields["centered"] = write_centering(centering) | {"state": write_state(learner)}
        return fields

    def _read_run(self, stored: Section, training: Training) -> Run:
        plain, history, centering = training.learner, training.history, None
        assert plain is not None and history is not None

        def read_learner(state: Section) -> Learner:
            shape = plain.function, plain.problem.outputs, plain.problem.regression
            learner = read_state(state, *shape, plain.seed)
            learner.centering = centering
            return learner

        learner = plain
        if "centered" in stored.fields:
            centering = read_centering(stored.section("centered"), plain)
            learner = read_learner(stored.section("centered").section("state"))
        constant_loss, tally = stored.number("constant_loss"), stored.section("tally")
        plateau = new_plateau(self.task, learner, constant_loss)
        plateau.restore(stored.section("stopping"), read_learner)
        blocks_done = stored.integer("blocks_done", 0, self.n_blocks - 1)
        return Run(
            learner,
            plateau,
            constant_loss,
            Position(len(history["objective"]), blocks_done),
            history,
            stored.flag("converged"),
            stored.number("penalty", 0),
            {name: tally.number(name) for name in _TALLY},
            stored.number("seconds", 0),
        )

    def _same_fit(self, tree: Section) -> Fitted:
        job, reader, stored = self.job, self.reader, tree.section("checkpoint")
        parameters = read_parameters(tree.section("parameters"), self.defaults, job.owner)
        fitted = Fitted.read(tree, job.criterion, type(reader.function), stochastic=True)
        if (
            stored.text("data") != self.data
            or fitted.schema.n_features != reader.schema.n_features
            or not np.array_equal(fitted.labels.array, reader.labels.array)
        ):
            self._refuse("it was trained or validated on other data")
        if stored.integer("blocks_per_epoch") != self.n_blocks:
            self._refuse("a release that cuts other blocks wrote it")
        for name, value in self.parameters.items():
            earlier = parameters[name]
            drawn = all(isinstance(side, np.random.RandomState) for side in (value, earlier))
            if name not in MAY_DIFFER and not drawn and value != earlier:
                self._refuse(f"it was trained with {name}={earlier!r}, not {value!r}")
        return fitted

    def _refuse(self, cause: str) -> None:
        raise ValueError(
            f"Cannot resume from {os.fsdecode(self.path)}: {cause}. Start again without resume."
        )


def _digest(batch: Batch) -> str:
    rows, y = batch.rows, batch.targets.flags
    targets = [y.indptr.astype(np.int64), y.indices.astype(np.int64)] if y.ndim == 2 else [y]
    targets += [] if batch.targets.offset is None else [batch.targets.offset]
    arrays = rows.offsets.astype(np.int64), rows.columns, rows.values, *targets
    return "-".join(f"{zlib.crc32(array.data):x}" for array in arrays)
