"""A checkpoint is a model file with one more section: where the epoch loop stood."""

import os
import zlib
from collections.abc import Mapping
from time import monotonic
from typing import Any

import numpy as np

from fastsgd.core.targets import Batch
from fastsgd.fitting.fitted import Fitted, Training
from fastsgd.fitting.job import Job
from fastsgd.fitting.model_file import open_model, read_parameters, storable, tree_of, write_model
from fastsgd.fitting.reader import Reader
from fastsgd.io._archive import Section
from fastsgd.solvers.sgd.epochs import Run, outcome_of
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.state import read_centering, read_state, write_centering, write_state
from fastsgd.solvers.sgd.stopping import new_stopping
from fastsgd.solvers.source import Batches, Position

SECONDS_APART = 60.0  # Within an epoch; the end of one is always saved.
MAY_DIFFER = ("max_iter", "n_jobs", "verbose")
_TALLY = ("loss", "mistakes", "weight")


class Checkpoint:
    """Of one streamed fit. `defaults` stand for the parameters that are newer than the file."""

    def __init__(
        self, path: str | os.PathLike[str], resume: bool, defaults: Mapping[str, Any]
    ) -> None:
        self.path, self.resume, self.defaults = path, resume, defaults
        self.more: dict[str, Any] = {}  # Further fields of the file, such as an encoder's.

    def open(
        self, job: Job, reader: Reader, source: Any, held: Batches | None
    ) -> tuple[Run | None, Job]:
        """The run to resume, if there is one, and the job with the seed that it runs on."""
        self.job, self.reader, self.written = job, reader, monotonic()
        self.data = f"{source.digest}/{held.fold(_digest, None) if held else ''}"
        self.n_blocks = source.n_blocks
        if not (self.resume and os.path.exists(self.path)):
            return None, job
        with open_model(self.path) as tree:
            if "checkpoint" not in tree.fields:
                self._refuse("it is a model, but not a checkpoint")
            fitted = self._same_fit(tree)
            if fitted.training.learner is None:
                tree.refuse("training.state", "be present in a checkpoint")
            self.job = job.seeded(fitted.training.seed)
            return self._read_run(tree.section("checkpoint"), fitted.training), self.job

    def stored_alpha(self) -> float | None:
        """That of the run to resume, if there is one: its search is over."""
        if not (self.resume and os.path.exists(self.path)):
            return None
        with open_model(self.path) as tree:
            return tree.section("parameters").number("alpha", 0)

    def write_if_due(self, run: Run) -> None:
        if run.position.offset and monotonic() - self.written < SECONDS_APART:
            return
        job, reader, learner = self.job, self.reader, run.learner
        plain = learner.copy().finished() if learner.centering else learner
        outcome = outcome_of(plain, run.history, job.threads)
        model, training = outcome.model, Training.of_epochs(outcome, job.settings.seed)
        fitted = Fitted(reader.schema, reader.labels, model, None, training)
        tree = tree_of(job.owner, storable(job.parameters), fitted)
        write_model(self.path, tree | self.more | {"checkpoint": self._write_run(run)})
        self.written = monotonic()

    def _write_run(self, run: Run) -> dict[str, Any]:
        fields = {
            "data": self.data,
            "blocks_per_epoch": self.n_blocks,
            "blocks_done": run.position.offset,
            "converged": run.converged,
            "constant_loss": run.constant_loss,
            "penalty": run.penalty,
            "seconds": run.seconds,
            "tally": {name: run.tally[name] for name in _TALLY},
            "stopping": run.stopping.write(),
        }
        if centering := run.learner.centering:
            fields["centered"] = write_centering(centering) | {"state": write_state(run.learner)}
        return fields

    def _read_run(self, stored: Section, training: Training) -> Run:
        plain, history, centering = training.learner, training.history, None
        assert plain is not None and history is not None

        def read_learner(state: Section) -> Learner:
            shape = plain.function, plain.problem.outputs, plain.problem.regression
            learner = read_state(state, *shape, plain.seed)
            learner.centering = centering
            return learner

        learner, settings = plain, self.job.settings
        if "centered" in stored.fields:
            centering = read_centering(stored.section("centered"), plain)
            learner = read_learner(stored.section("centered").section("state"))
        constant_loss, tally = stored.number("constant_loss"), stored.section("tally")
        stopping = new_stopping(settings, learner, constant_loss)  # type: ignore[arg-type]
        stopping.restore(stored.section("stopping"), read_learner)
        blocks_done = stored.integer("blocks_done", 0, self.n_blocks - 1)
        return Run(
            learner,
            stopping,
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
        if (kind := tree.text("estimator")) != job.owner:
            self._refuse(f"it holds {kind[:40]}, not {job.owner}")
        parameters = read_parameters(tree.section("parameters"), self.defaults, job.owner)
        fitted = Fitted.read(tree, job.parameters, job.function_type, stochastic=True)
        if (
            stored.text("data") != self.data
            or fitted.schema.n_features != reader.schema.n_features
            or not np.array_equal(fitted.labels.classes, reader.labels.classes)
        ):
            self._refuse("it was trained or validated on other data")
        if stored.integer("blocks_per_epoch") != self.n_blocks:
            self._refuse("a release that cuts other blocks wrote it")
        for name, value in storable(job.parameters).items():
            earlier = parameters[name]
            drawn = all(isinstance(side, np.random.RandomState) for side in (value, earlier))
            if name not in MAY_DIFFER and not drawn and value != earlier:
                self._refuse(f"it was trained with {name}={earlier!r}, not {value!r}")
        return fitted

    def _refuse(self, cause: str) -> None:
        raise ValueError(
            f"Cannot resume from {os.fsdecode(self.path)}: {cause}. Start again without resume."
        )


def _digest(batch: Batch, _: None) -> str:
    rows, y = batch.rows, batch.targets.values
    targets = [y.indptr.astype(np.int64), y.indices.astype(np.int64)] if y.ndim == 2 else [y]
    arrays = rows.offsets.astype(np.int64), rows.columns, rows.values, *targets
    return "-".join(f"{zlib.crc32(array.data):x}" for array in arrays)
