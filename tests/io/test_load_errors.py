"""Text and keywords that must be refused, with the cause."""

import bz2
import errno
import gzip
import io
import lzma
import re
import zlib

import numpy as np
import pytest

from fastsgd import iter_svmlight, load_svmlight
from fastsgd.io import _lines
from fastsgd.io._limits import MAX_LINE_BYTES

BAD_LINES = [
    (b"label f1 f2", {}, "label", "header"),
    (b"100 20 5 1", {}, "20", "column:value"),
    (b"1:0.5 1:2 3:1", {}, "1:0.5", "row weights"),
    (b"1 cost:2 1:1", {}, "cost:2", "cost: token is unsupported"),
    (b"1 qid:3 sid:2 1:1", {}, "sid:2", "sid: token is unsupported"),
    (b"1 1:0,5", {}, "1:0,5", "decimals"),
    (b"0,5 1:1", {}, "0,5", "decimals"),
    (b"1,3 1:1", {}, "1,3", "multilabel=True"),
    (b"1, 1:1", {"multilabel": True}, "1,", "label"),
    (b"2:1 3:1", {}, "2:1", "start with a label"),
    (b"1 7:", {}, "7:", "cut short"),
    (b"1 7: 8:1", {}, "7:", "cut short"),
    (b"1 7", {}, "7", "column:value"),
    (b"1 :7", {}, ":7", "column:value"),
    (b"1 1.5:7", {}, "1.5:7", "whole number"),
    (b"1 -3:1", {}, "-3:1", "negative"),
    (b"1 1:nan", {}, "1:nan", "finite"),
    (b"1 1:-inf", {}, "1:-inf", "finite"),
    (b"1 1:1e999", {}, "1:1e999", "finite"),
    (b"1 1:0.001e+99999999999999999999", {}, "1:0.001e+99999999999999999999", "finite"),
    (b"1 1:+-1", {}, "1:+-1", "finite"),
    (b"1 1:0x10", {}, "1:0x10", "finite"),
    (b"1 1:1e", {}, "1:1e", "finite"),
    (b"1 1:2:3", {}, "1:2:3", "finite"),
    (b"nan 1:1", {}, "nan", "finite"),
    (b"1 67108865:1", {}, "67108865:1", "hashing"),
    (b"1 4294967297:1", {}, "4294967297:1", "hashing"),
    (b"1 18446744073709551617:1", {}, "18446744073709551617:1", "hashing"),
    (b"1 0:1", {"zero_based": False}, "0:1", "zero_based=False"),
    (b"1 4:1", {"n_features": 3}, "4:1", "n_features=3"),
    (b"1 3:1", {"n_features": 3, "zero_based": True}, "3:1", "n_features=3"),
    (b"1 3:1 0:1", {"n_features": 3}, "3:", "uses column 0"),
    (b"1 1:1e39", {"dtype": np.float32}, "1:1e39", "float32"),
    (b"1 1:0.5", {"dtype": int}, "1:0.5", "int64"),
    (b"1 1:9007199254740993", {"dtype": int}, "1:9007199254740993", "int64"),
    (b"1 1:-1", {"dtype": np.uint8}, "1:-1", "uint8"),
    (b"1 1:1e308 1:1e308", {}, "1 1:1e308 1:1e308", "sum"),
    (b"1 1:1", {"query_id": True}, "1 1:1", "no qid"),
    (b"1 qid:1.5", {"query_id": True}, "qid:1.5", "integer"),
    (b"1 qid: 1:1", {}, "qid:", "integer"),
    (b"1 1:1\r-1 2:1", {}, "-1", "carriage return"),
    (b"# comment\r-1 2:1", {}, "-1", "carriage return"),
    ("1 1:1".encode("utf-16-le"), {}, "1\0", "UTF-8"),
]


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize(("line", "keywords", "shown", "cause"), BAD_LINES)
def test_error_names_file_line_and_text(
    line, keywords, shown, cause, n_jobs, tmp_path, monkeypatch
):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", 64)
    path = tmp_path / "données.svm"
    good = b"1 qid:1 1:1\r\n\n# comment\n" * 33
    path.write_bytes(good + line + b"\n" + good)
    with pytest.raises(ValueError, match=re.escape(f"{path}, line 100: {shown!r}: ")) as caught:
        load_svmlight(path, n_jobs=n_jobs, **keywords)
    assert cause in str(caught.value).rpartition("': ")[2]


def test_first_of_several_errors_is_reported(monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", 4)
    with pytest.raises(ValueError, match="<stream>, line 2: 'first'"):
        load_svmlight(io.BytesIO(b"1 1:1\nfirst\n" + b"later\n" * 50), n_jobs=2)


@pytest.mark.parametrize("offset", [1, 5, 6, 30, 59])
def test_line_number_in_a_range_counts_from_the_start_of_the_file(offset):
    with pytest.raises(ValueError, match="line 11: 'bad'"):
        load_svmlight(io.BytesIO(b"1 1:1\n" * 10 + b"bad\n"), n_features=2, offset=offset)


@pytest.mark.parametrize("damage", ["truncated", "corrupt", "not an archive"])
@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_damaged_archive(suffix, codec, damage, tmp_path):
    text = b"".join(b"1 %d:1\n" % i for i in range(5000))
    archive = codec.compress(text)
    damaged = {
        "truncated": archive[:-5],
        "corrupt": archive[:-8] + bytes(8),
        "not an archive": text,
    }
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(damaged[damage])
    with pytest.raises(ValueError, match=rf"a\.{suffix}, line \d+: .*truncated or corrupt"):
        load_svmlight(path, n_jobs=2)


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_damaged_later_stream_is_not_taken_for_the_end(suffix, codec, tmp_path):
    stream, path = codec.compress(b"1 1:1\n" * 41), tmp_path / f"a.{suffix}"
    path.write_bytes(stream * 3)
    assert load_svmlight(path)[0].shape == (123, 1)
    for damaged in b"\xff" + stream[1:], stream[:14] + b"\xff" * 8 + stream[22:]:
        path.write_bytes(stream + damaged + stream)
        with pytest.raises(ValueError, match="line 42: "):
            load_svmlight(path)


def test_truncated_archive_names_the_line_where_it_breaks_off(tmp_path):
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(b"1 1:1\n" * 41 + b"1 7:0.") + packer.flush(zlib.Z_SYNC_FLUSH)
    (tmp_path / "a.gz").write_bytes(start)
    with pytest.raises(ValueError, match=r"line 42: '1 7:0\.': the file is truncated"):
        load_svmlight(tmp_path / "a.gz")


def test_archive_without_its_suffix():
    with pytest.raises(ValueError, match=r"line 1: .*ends in \.gz"):
        load_svmlight(io.BytesIO(gzip.compress(b"1 1:1\n", mtime=0)))


def test_endless_line_is_refused_at_the_limit():
    class Endless:
        given = 0

        def read(self, size):
            self.given += size
            return b"1" * size

    stream = Endless()
    with pytest.raises(ValueError, match=r"line 1: '1{60}'\.\.\.: the line is past the limit"):
        load_svmlight(stream)
    assert stream.given <= MAX_LINE_BYTES + _lines.BLOCK_BYTES


def test_line_limit_is_exact(monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", 8)
    monkeypatch.setattr(_lines, "MAX_LINE_BYTES", 20)
    assert load_svmlight(io.BytesIO(b"1\n" + b"2".ljust(20) + b"\n3"))[0].shape[0] == 3
    with pytest.raises(ValueError, match=r"line 2: .*limit"):
        load_svmlight(io.BytesIO(b"1\n" + b"2".ljust(21) + b"\n3"))


def test_system_error_is_not_called_corruption():
    class Failing:
        def read(self, size):
            raise OSError(errno.EIO, "Input/output error")

    with pytest.raises(OSError, match="Input/output"):
        load_svmlight(Failing())


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("n_features", 0),
        ("n_features", 2.5),
        ("n_features", 2**31),
        ("zero_based", "no"),
        ("multilabel", "no"),
        ("dtype", complex),
        ("offset", -1),
        ("offset", 1),
        ("length", 1),
        ("n_jobs", 0),
    ],
)
def test_bad_keyword(keyword, value):
    with pytest.raises(ValueError, match=keyword):
        load_svmlight(io.BytesIO(b"1 1:1\n"), **{keyword: value})


@pytest.mark.parametrize(
    ("keyword", "value"), [("n_features", None), ("zero_based", "auto"), ("batch_size", 0)]
)
def test_batches_refuse_bad_keywords_before_reading(keyword, value):
    with pytest.raises(ValueError, match=keyword):
        iter_svmlight(io.BytesIO(), **{"n_features": 1, "zero_based": True, keyword: value})


@pytest.mark.parametrize(("f", "cause"), [(io.StringIO("1 1:1"), "text mode"), (None, "a path")])
def test_bad_file_argument(f, cause):
    with pytest.raises(TypeError, match=cause):
        load_svmlight(f)
