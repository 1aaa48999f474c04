"""Keeps the cache of some svmlight files, and knows when it must be built again."""

import fcntl
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from fastsgd.io._archive import Damaged, Members, flatten, read_archive, write_archive
from fastsgd.io._atomic import atomic_write, is_out_of_room
from fastsgd.io._cache import CHUNK_SIZE, Files, RowCache, Stored, count_labels, write_rows
from fastsgd.io._column_range import ColumnRange
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File, file_name

LAYOUT = 2  # A cache of any other is built again.
Advance = Callable[[int], object]


@contextmanager
def open_cache(
    sources: Sequence[File],
    options: ReadOptions,
    cache_dir: str | os.PathLike[str] | None,
    advance: Advance,
) -> Iterator[RowCache]:
    """`advance` hears of each piece of text that had to be parsed."""
    paths = [path for path in sources if isinstance(path, str | os.PathLike)]
    for path in paths:
        os.stat(path)  # A misspelt last name should not wait for the others to be parsed.
    with cache_folder(cache_dir) as folder, ExitStack() as stack:
        if len(paths) == len(sources) and all(map(os.path.isfile, paths)):
            yield _lasting(paths, options, folder, advance, stack)
        else:  # Nothing tells whether a pipe will give the same rows again.
            yield _build(sources, options, unnamed_files(folder, stack), advance)


def unnamed_files(folder: Path, stack: ExitStack) -> Files:
    new_file = partial(tempfile.TemporaryFile, dir=folder)
    return Files._make(stack.enter_context(new_file()) for _ in Files._fields)


@contextmanager
def cache_folder(cache_dir: str | os.PathLike[str] | None) -> Iterator[Path]:
    """Makes it, and names it if the disk fills up."""
    if cache_dir is None:
        cache_dir = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fastsgd")
    os.makedirs(cache_dir, exist_ok=True)
    try:
        yield Path(cache_dir)
    except OSError as error:
        if is_out_of_room(error):
            error.filename = os.fspath(cache_dir)
        raise


def _lasting(
    paths: Sequence[str | os.PathLike[str]],
    options: ReadOptions,
    cache_dir: Path,
    advance: Advance,
    stack: ExitStack,
) -> RowCache:
    # Named by the paths alone, so that the cache of changed files replaces the old one.
    names = json.dumps([os.path.realpath(path) for path in paths])
    folder = cache_dir / hashlib.sha256(names.encode()).hexdigest()[:24]
    folder.mkdir(0o700, exist_ok=True)
    with open(folder / "lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Fits that start together build it once.
        origin = _origin(paths, options)
        with suppress(FileNotFoundError, Damaged), ExitStack() as opened:
            cache = _reopen(folder, origin, options, opened)
            stack.push(opened.pop_all())
            return cache
        # Unlinked and not overwritten: a fit that has the old files open goes on with them.
        _clear(folder)
        try:
            files = _open_files(folder, "x+b", stack)
            cache = _build(paths, options, files, advance)
            if _origin(paths, options) != origin:
                raise ValueError(f"{_names(paths)} changed while being read.")
            _write_index(folder, origin, cache)
        except BaseException:
            _clear(folder)
            raise
        return cache


def _origin(paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> str:
    """Everything that a cache depends on. No program can set a file's ctime back."""
    stamps = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in map(os.stat, paths)]
    reading = options.dtype.name, options.zero_based, options.n_features, options.multilabel
    return json.dumps([LAYOUT, CHUNK_SIZE, sys.byteorder, reading, stamps])


def _open_files(folder: Path, mode: str, stack: ExitStack) -> Files:
    return Files._make(stack.enter_context((folder / name).open(mode)) for name in Files._fields)


def _clear(folder: Path) -> None:
    for name in ("index", *Files._fields):
        (folder / name).unlink(missing_ok=True)


def _build(
    sources: Sequence[File], options: ReadOptions, files: Files, advance: Advance
) -> RowCache:
    used = ColumnRange(options)
    with closing(used.read(sources, advance)) as batches:
        stored = (Stored.of_text(batch, options.multilabel) for batch in batches)
        marks, sums = write_rows(stored, files)
    if not marks[-1, 0]:
        raise ValueError(f"There are no rows in {_names(sources)}.")
    n_labels = count_labels(files) if options.multilabel else 0
    return RowCache(files, options.dtype, marks, sums, *used.settle(), n_labels)


def _write_index(folder: Path, origin: str, cache: RowCache) -> None:
    """Written last. The rows need no fsync: after a power cut, their sums would not match."""
    members: Members = {}
    index = {
        "origin": origin,
        "marks": cache.marks,
        "sums": list(cache.sums),
        "zero_based": cache.zero_based,
        "n_features": cache.n_features,
        "n_labels": cache.n_labels,
    }
    with atomic_write(folder / "index") as file:
        write_archive(file, flatten(index, members), members)


def _reopen(folder: Path, origin: str, options: ReadOptions, stack: ExitStack) -> RowCache:
    with read_archive(folder / "index") as index:
        if index.text("origin") != origin:
            raise Damaged("its source has changed")
        sums = index.items("sums")
        cache = RowCache(
            _open_files(folder, "rb", stack),
            options.dtype,
            index.array("marks", (None, 3), ["int64"]),
            tuple(map(sums.integer, sums.fields)),
            index.flag("zero_based"),
            index.integer("n_features"),
            index.integer("n_labels"),
        )
    if not cache.is_intact():
        raise Damaged("its rows have changed")
    return cache


def _names(sources: Sequence[File]) -> str:
    return ", ".join(map(file_name, sources))
