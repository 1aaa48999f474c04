"""The rows of a table, cut into the parts that explain a score."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.reasons import Namer, Part, bucket_namer
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.crosses import JOINT
from fastsgd.encoders.table.encoding import Encoded, TableEncoding
from fastsgd.encoders.table.words import Words


def table_parts(encoding: TableEncoding, encoded: Sequence[Encoded]) -> Iterator[Part]:
    """One for each column and each pair of columns, but with each word of a text by itself."""
    n_rows, (features, crossings) = encoded[0].cells.table.n_rows, encoding.inputs(encoded)
    remaining, of_pair = iter(features), defaultdict(list)
    for cross, crossing in zip(encoding.crosses, crossings, strict=True):
        of_pair[cross.columns].append(crossing)
    for k, column in enumerate(encoding.used):
        together = []
        for feature, given in zip(column.features, remaining, strict=False):
            if isinstance(feature, Words):
                namer = _word_namer(column.name, feature, encoded[k].cells, given.start)
                yield Part(*encoding.entries(n_rows, [given], []), namer)
            else:
                together.append(given)
        yield Part(*encoding.entries(n_rows, together, of_pair.pop((k, k), [])), column.name)
    for (a, b), own in of_pair.items():
        name = f"{encoding.used[a].name}{JOINT}{encoding.used[b].name}"
        yield Part(*encoding.entries(n_rows, [], own), name)


def _word_namer(name: str, words: Words, cells: Cells, start: int) -> Namer:
    if words.width is not None:
        return lambda row, column: f"{name}: {words.listed[column - start]}"
    texts, analyzer, size = cells.by_row(cells.texts()), words.counter.analyzer, words.counter.width
    of_bucket = bucket_namer(lambda row: Corpus(analyzer, [texts[row]]).terms.strings(), size)
    return lambda row, column: f"{name}: {of_bucket(row, (column - start) % size)}"
