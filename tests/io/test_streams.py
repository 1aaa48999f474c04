"""Open files of any kind get and give all their bytes."""

import io
import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import fastsgd
from tests.samples import logistic_problem

X, y = logistic_problem(50, 3)


class Trickle(io.RawIOBase):
    """Moves a few bytes at a time, and none past `limit`."""

    def __init__(self, contents=b"", limit=np.inf, seeks=False):
        self.kept, self.limit, self.seeks = io.BytesIO(contents), limit, seeks

    def readinto(self, buffer):
        return None if self.kept.tell() > self.limit else self.kept.readinto(memoryview(buffer)[:7])

    def write(self, data):
        return None if self.kept.tell() > self.limit else self.kept.write(bytes(data)[:7])

    def readable(self):
        return True

    def seekable(self):
        return self.seeks

    def seek(self, *place):
        return self.kept.seek(*place) if self.seeks else super().seek(*place)


def dumped():
    fastsgd.dump_svmlight(X, y, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("seeks", [False, True])
def test_short_reads_and_writes(seeks):
    fastsgd.dump_svmlight(X, y, text := Trickle(seeks=seeks))
    assert text.kept.getvalue() == dumped()
    assert (fastsgd.load_svmlight(Trickle(dumped(), seeks=seeks))[1] == y).all()
    model = fastsgd.LinearClassifier().fit(X, y)
    model.save(file := Trickle(seeks=seeks))
    assert (fastsgd.load(Trickle(file.kept.getvalue(), seeks=seeks)).coef_ == model.coef_).all()


def test_a_stream_that_would_block_is_an_error():
    stalled = Trickle(b"1 1:10\n" * 9, limit=20)
    calls = [
        lambda: fastsgd.dump_svmlight(X, y, Trickle(limit=20)),
        lambda: fastsgd.LinearClassifier().fit(X, y).save(Trickle(limit=20)),
        lambda: fastsgd.load_svmlight(stalled),
        lambda: fastsgd.load_svmlight(io.BufferedReader(stalled)),
        lambda: fastsgd.load(stalled),
    ]
    for call in calls:
        stalled.kept.seek(0)
        stalled.close = lambda: None
        with pytest.raises(BlockingIOError, match="blocking mode"):
            call()


def test_a_model_in_a_handle_that_stays_open(tmp_path):
    model = fastsgd.LinearClassifier().fit(X, y)
    with tempfile.NamedTemporaryFile() as named, open(tmp_path / "model", "a+b") as appending:
        for file in (named, appending):
            model.save(file)
            file.seek(0)
            assert (fastsgd.load(file).coef_ == model.coef_).all()


@pytest.mark.parametrize(("name", "mode"), [("/dev/stdout", "wb"), ("/dev/fd/1", "ab")])
def test_standard_output_that_leads_to_a_file(name, mode, tmp_path):
    program = (
        "import fastsgd; print('# first')\n"
        f"for k in range(2): fastsgd.dump_svmlight([[2]], [k], {name!r})\n"
        "print('# last')"
    )
    with open(path := tmp_path / "out", mode) as file:
        subprocess.run([sys.executable, "-c", program], stdout=file, check=True)
    assert path.read_text() == "# first\n0 0:2\n1 0:2\n# last\n"
    assert os.listdir(tmp_path) == ["out"]
