"""Training on tables, whose encoder is fitted on the way. Importing this needs pyarrow."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from fastsgd.encoders.saved import SavedTable
from fastsgd.encoders.table.encoding import TableEncoding
from fastsgd.encoders.table.files import TrainingFiles
from fastsgd.encoders.table.settings import TableSettings
from fastsgd.files.batch import stacked
from fastsgd.files.tables import TableInput
from fastsgd.files.training import Streaming, Trained, held_out
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import Dataset, MemoryData
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.job import Job
from fastsgd.fitting.recipes import Recipe
from fastsgd.fitting.saved import Saved
from fastsgd.fitting.schema import OffsetSource
from fastsgd.fitting.stream import StreamData
from fastsgd.solvers.progress import progress_bar

if TYPE_CHECKING:
    from fastsgd.encoders.vectorizers import Vectorizer


def fit_tables(
    recipe: Recipe,
    job: Job,
    settings: TableSettings,
    files: TrainingFiles,
    valid: Sequence[str],
    streaming: Streaming | None,
    announce: Callable[[TableEncoding], None],
) -> Trained:
    """`valid` are files that are only scored. `announce` is called before the model trains."""
    offset, separator, validation = _offset_of(files), files.label_separator, None
    checkpoint = streaming.checkpoint_of(recipe, files.sources) if streaming else None
    data: Dataset
    with ExitStack() as stack:
        if streaming:
            data = stream = stack.enter_context(cached_tables(job, files, settings, streaming))
            n_rows = stream.cache.n_rows
        else:
            with progress_bar(job.settings.verbose, None, "B") as bar:
                rows = files.loaded(settings, bar.update)
            data, n_rows = MemoryData(*rows), rows.X.shape[0]
        assert files.encoding is not None
        announce(files.encoding)
        blank = Saved(recipe, Fitted(), SavedTable(settings, files.encoding))
        if valid:
            reader = TableInput(
                blank.encoder, files.encoding.needed, files.dialect, files.target, files.classes,
                offset, separator, settings.n_jobs,
            )  # fmt: skip
            validation = stacked(reader.labelled(valid), valid)
        if checkpoint:
            checkpoint.more = blank.encoder_fields()
        fitted = driver.fit(job, data, held_out(job, validation), checkpoint=checkpoint)
    fitted = replace(
        fitted, schema=replace(fitted.schema, offset=offset, label_separator=separator)
    )
    return Trained(blank._replace(fitted=fitted), n_rows, validation)


@contextmanager
def cached_tables(
    job: Job, files: TrainingFiles, encoder: "TableSettings | Vectorizer", streaming: Streaming
) -> Iterator[StreamData]:
    with ExitStack() as stack:
        with progress_bar(job.settings.verbose, None, "B") as bar:
            cache = stack.enter_context(files.cached(encoder, streaming.cache_dir, bar.update))
        yield StreamData(cache, _offset_of(files), files.label_separator)


def _offset_of(files: TrainingFiles) -> OffsetSource | None:
    beside = files.beside
    return None if beside.offset is None else OffsetSource(beside.offset, beside.exposure)
