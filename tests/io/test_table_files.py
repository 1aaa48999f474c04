import csv
import gzip
import io
import tempfile
import uuid
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from fastsgd.io import _csv, _table_files
from fastsgd.io._dialect import Dialect
from fastsgd.io._table_files import joined, read_tables, spooled

ROWS = [["name", "note", "y"], ["Åsa", 'a "b", c;\n\td', "1"], ["Bo", "", "0"]]
ROWS += [[f"n{k}", "x\ny" * (k % 3), str(k)] for k in range(40)]


def written(rows=ROWS, **style):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | style).writerows(rows)
    return text.getvalue()


CLEAN = written()


@pytest.fixture(params=[1 << 22, 61], autouse=True)
def block_size(request, monkeypatch):
    monkeypatch.setattr(_table_files, "BLOCK_BYTES", request.param)


def read(source, wanted=("y",), **dialect):
    source = source.encode() if isinstance(source, str) else source
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    (table,) = joined(read_tables([file], Dialect(**dialect), wanted))
    return table


def cells(table):
    columns = [column.to_pylist() for column in table.columns]
    return [
        list(table.names),
        *([cell or "" for cell in row] for row in zip(*columns, strict=True)),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        written(delimiter=";"),
        written(delimiter="\t"),
        written(delimiter="|"),
        written(quoting=csv.QUOTE_ALL),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        "Sales, 2024\n\n" + CLEAN,
        "sep=;\n" + written(delimiter=";"),
        written([["Sales", "", ""], [], *ROWS[:2], [], ["", "", ""], [" "], *ROWS[2:], [], []]),
        CLEAN.replace("name,note,y", " name , note,y "),
    ],
    ids=lambda text: repr(text[:24]),
)
def test_as_people_save_it(text):
    assert cells(read(text)) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_encodings(encoding):
    assert cells(read(CLEAN.encode(encoding), encoding=encoding)) == ROWS
    with pytest.raises(ValueError, match="encoding="):
        read(CLEAN.encode(encoding))


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.parquet", "t.parquet.gz"])
def test_compressed_and_parquet(name, tmp_path):
    table, path = pd.DataFrame(ROWS[1:], columns=ROWS[0])[::-1][::-1], tmp_path / name
    if "csv" in name:
        table.to_csv(path, index=False)
    else:
        data = table.astype({"name": "category"}).to_parquet(index=True)
        assert cells(read(data)) == ROWS
        path.write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert cells(read(path)) == ROWS
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=rf"{name} (is cut short|cannot be read as Parquet)"):
        read(path)


def test_random_cells_are_read_as_python_reads_them():
    rng = np.random.default_rng(0)
    for separator in ",;\t" * 20:
        texts = ["".join(rng.choice(list('ab é,;\t"\n'), rng.integers(9))) for _ in range(60)]
        rows = [["a", "y"], *([text, str(k)] for k, text in enumerate(texts))]
        text = written(rows, delimiter=separator)
        table = read(text)
        assert cells(table) == rows
        reader = csv.reader(io.StringIO(text), delimiter=separator)
        assert table.places[:, 1].tolist() == [reader.line_num + 1 for _ in reader][:-1]


def test_one_column():
    table = read('text\nhello; you\n""\n\n"a, b"\n', ["text"])
    assert cells(table) == [["text"], ["hello; you"], [""], ["a, b"]]


def test_two_separators_that_both_fit():
    assert read("a,b;y;c,d\n1;2;3\n").names == ["a,b", "y", "c,d"]
    assert read("a b y\n1 2 3\n", separator=" ").names == ["a", "b", "y"]
    assert read("y,a;y\n1;2\n3;4\n5;6\n").names == ["y,a", "y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a,b\n1,2\n", "no column 'y'. Its columns: 'a', 'b'"),
        ("y,y\n1,2\n", "2 columns named 'y'"),
        ('Title\na,y\n"1\n",2\n\n1,2,3\n', "line 6: the row has 3 cells, but the header has 2"),
        (CLEAN + "a,b\n", f"line {CLEAN.count(chr(10)) + 1}: the row has 2 cells"),
        ('a,y\n1,2\n3,"4\n5,6\n', "line 3: a quote opens"),
        (CLEAN.encode() + b"\xff,1,2,3\n", "encoding="),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("cell", ["x" * 300, '"' + "x\n" * 150 + '"', '"' + "x\n" * 999])
def test_limit_on_a_row(cell, monkeypatch):
    monkeypatch.setattr(_csv, "MAX_ROW_BYTES", 200)
    with pytest.raises(ValueError, match="longer than the limit"):
        read(f"a,y\n{cell},1\n")


def test_limit_on_columns(monkeypatch):
    monkeypatch.setattr(_table_files, "BLOCK_BYTES", 1 << 22)
    with pytest.raises(ValueError, match="16,385 columns, past the limit of 16,384"):
        read("a," * 16384 + "y\n")


@pytest.mark.parametrize(
    "settings",
    [
        {"separator": "ab"},
        {"decimal": ";"},
        {"encoding": "hex"},
        {"thousands": "x"},
        {"quotes": "no"},
    ],
)
def test_bad_dialect(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must"):
        Dialect(**settings)


def test_spooled_batches_come_back(tmp_path):
    Path(path := tmp_path / "t.csv").write_text(CLEAN, "utf-8")
    with tempfile.TemporaryFile() as file:
        batches = spooled(read_tables([path], Dialect(), ["y"]), file)
        for _ in range(2):
            (table,) = joined(batches.read())
            assert cells(table) == ROWS
            assert table.place(1) == f"row 2 of {path} (line 4)"


def unquoted_texts(first, second):
    texts = [f"text {k}" for k in range(300)]
    texts[20], texts[210] = first, second
    return "text\ty\n" + "".join(f"{text}\t{k}\n" for k, text in enumerate(texts)), texts


def test_a_stray_quote_loses_no_rows():
    text, texts = unquoted_texts('"Hello, he said', 'a 5" disk')
    with pytest.raises(ValueError, match=r"line 22: .*Hello.*quotes=False"):
        read(text)
    with pytest.raises(ValueError, match=r"line 22: .*pass --no-quotes"):
        read(text, in_shell=True)
    assert read(text, quotes=False).written("text") == texts
    text, texts = unquoted_texts('"Hello', 'a disk of 5"')
    with pytest.warns(UserWarning, match=r"line 22: .*look like rows.*quotes=False"):
        read(text)
    assert read(text, quotes=False).written("text") == texts
    with pytest.raises(ValueError, match=r"line 1: .*quotes=False"):
        read('y\t"text\n1\ta 5" disk\n2\tb\n')
    assert read('"a"\ty\n1\t2\n', quotes=False).names == ['"a"', "y"]


@pytest.mark.parametrize("mark", ",;")
def test_ditto_marks_in_neighbouring_rows_get_a_warning(mark):
    with pytest.warns(UserWarning, match=r"line 3: .*look like rows"):
        read('a,b,c,y\n1,Oslo,large,yes\n2,",very small,no\n3,",large,yes\n'.replace(",", mark))
    address = 'a,b,c,y\n1,"Flat 4, Elm Road, Bath\nSomerset, UK",large,yes\n'
    assert read(address.replace(",", mark)).n_rows == 1


def test_spaces_before_quotes_count_in_rows_as_in_the_header():
    table = read('"a", "y"\n1, "Oslo, Norway" \n2,  "say ""hi"""\n3," ""so"""\n4, 5" or "6\n')
    assert table.names == ["a", "y"]
    assert [*map(str.strip, table.written("y"))] == ["Oslo, Norway", 'say "hi"', '"so"', '5" or "6']
    with pytest.raises(ValueError, match=r"line 2: .*Remove the space before the quote"):
        read('a, y\n1, "two, or\nmore lines"\n')


LABELLED = "n,city,y\n" + "".join(f"{k},c{k % 3},{'yn'[k % 2]}\n" for k in range(9))


@pytest.mark.parametrize("title", ["Y,,", "y", "Y,2024,", "Y,,\nby,,\n,,", "Y,2024\n", ",y,"])
def test_a_title_that_names_the_target_is_no_header(title):
    assert cells(read(f"{title}\n{LABELLED}")) == cells(read(LABELLED))
    assert read(LABELLED.removeprefix("n")).n_rows == 9


@pytest.mark.parametrize("wanted", ["spam", "ham", "rare", "b"])
@pytest.mark.parametrize("title", ["", "Spam,\n"])
def test_a_label_is_no_header(wanted, title):
    rows = "a,ham\nb,spam\nc,ham\nd,rare\ne,spam\nf,ham\n"
    with pytest.raises(ValueError, match=f"no column '{wanted}'. Its columns: 'text', 'label'"):
        read(f"{title}text,label\n{rows}", [wanted])


def test_a_whole_row_above_the_header_is_told_of():
    with pytest.warns(UserWarning, match=r"header is taken to be line 2.*'about,about,aim'"):
        assert read("about,about,aim\n" + LABELLED.replace(",y\n", ",Y\n", 1)).n_rows == 9


def test_types_of_parquet():
    ids, far = [uuid.UUID(int=k) for k in (1, 2)], [datetime(9999, 12, 31), datetime(2024, 1, 1)]
    columns = {"y": [b"yes", b"no"], "id": pa.array([k.bytes for k in ids], pa.uuid()), "end": far}
    parquet.write_table(
        pa.table(columns), file := io.BytesIO(), use_deprecated_int96_timestamps=True
    )
    expected = [["yes", "no"], [*map(str, ids)], [*map(str, far)]]
    assert [*map(read(file.getvalue()).written, columns)] == expected
