"""Fuzzes a reader: `fuzz.py svmlight|model|text [libFuzzer options]`. See `make fuzz`."""

import copy
import io
import random
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from sklearn.pipeline import Pipeline

with atheris.instrument_imports(include=["fastsgd", "tests"]):
    import fastsgd
    from fastsgd.encoders import analyzer
    from fastsgd.io import _counts, _lines
    from tests import model_files, texts
    from tests.estimators.saving import test_bad_files as bad_files
    from tests.estimators.saving import test_damaged_jobs as jobs
    from tests.estimators.saving import test_pipelines as pipelines
    from tests.io import test_parser_mutations as parsing

ORIGINALS = {
    case: model_files.unpack(model_files.FIXTURES / f"{case}.model") for case in model_files.CASES
}
for kind in texts.KINDS:
    fastsgd.save(pipelines.fitted(pipelines.small(kind)), file := io.BytesIO(), compact=True)
    ORIGINALS[kind] = model_files.unpack(file)
with tempfile.TemporaryDirectory() as folder:
    ORIGINALS |= {job: jobs.trained(job, Path(folder)) for job in jobs.JOBS}


def svmlight(data, _):
    """The parser must agree with a plain Python reading, on the rows or on the first bad line."""
    mode, text = sum(data[:1]), data[1:]
    if _counts._COUNTS.match(text + b"\n"):  # The plain reading knows no line of counts.
        return
    _lines.BLOCK_BYTES, multilabel = (7, 64, 2**20)[mode // 2 % 3], bool(mode % 2)
    assert parsing.compiled_reading(text, multilabel) == parsing.plain_reading(text, multilabel)


def model(data, path):
    """A damaged file must be refused by name, or be safe to predict and train with."""
    case = random.Random(data[:1]).choice(list(ORIGINALS))
    tree, arrays = copy.deepcopy(ORIGINALS[case])
    for start in range(2, min(len(data), 14), 4):
        with suppress(TypeError, ValueError), np.errstate(all="ignore"):  # An edit may not apply.
            bad_files.mutate(tree, arrays, random.Random(data[start : start + 4]))
    model_files.pack(path, tree, arrays)
    rng, depth = random.Random(data[1:]), sum(data[1:2]) % 4
    if depth == 1:
        path.write_bytes(spliced(path.read_bytes(), rng))
    elif depth == 2:
        damage_a_member(path, rng)
    if case in jobs.JOBS:
        jobs.ask(path)
    elif isinstance(loaded := bad_files.load_or_none(path), Pipeline):
        pipelines.use(loaded)
    elif loaded and case in model_files.CASES:
        bad_files.use(loaded, case)


def text(data, _):
    """A vectorizer must agree with scikit-learn's. The first bytes choose it and its settings."""
    rng = random.Random(data[:3])
    encoding = rng.choice(["utf-8", "utf-8", "latin-1", "utf-16-le"])
    documents = []
    for piece in data[3:].split(b"|"):
        try:
            documents.append(piece.decode(encoding, "surrogatepass"))
        except UnicodeDecodeError:
            documents.append(piece.decode(encoding, "replace"))
    kind, analyzer.BATCH_CHARACTERS = rng.choice(texts.KINDS), rng.choice([1, 50, 2**17])
    settings = texts.random_settings(rng, kind, documents)
    others = [document[::-1] for document in documents]
    texts.compare(kind, settings, documents, others, n_jobs=rng.choice([1, 2]))


def spliced(contents, rng):
    at, size = rng.randrange(len(contents)), rng.choice([1, 1, 2, 4])
    return contents[:at] + rng.randbytes(rng.choice([size, size, 0])) + contents[at + size :]


def damage_a_member(path, rng):
    """With its checksum made right, so that the damage gets further."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    victim = rng.choice(sorted(members))
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, spliced(contents, rng) if name == victim else contents)


target = {"svmlight": svmlight, "model": model, "text": text}[sys.argv.pop(1)]
with tempfile.TemporaryDirectory() as folder:
    corpus = Path(folder, "corpus")
    corpus.mkdir()
    (corpus / "seed").write_bytes(b"\0" + parsing.SEED_TEXT if target is svmlight else b"\0" * 6)
    for seed in range(50 if target is text else 0):
        sample = "|".join(texts.random_texts(random.Random(seed))).encode(errors="replace")
        (corpus / str(seed)).write_bytes(bytes([seed] * 3) + sample[:2000])
    atheris.Setup([*sys.argv, str(corpus)], lambda data: target(data, Path(folder, "bad")))
    atheris.Fuzz()
