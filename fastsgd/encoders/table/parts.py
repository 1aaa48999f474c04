"""The rows of a table, cut into the parts that explain a score."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np

from fastsgd._kernels.table_rows import Encoded
from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.reasons import Namer, Part, bucket_namer
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.crosses import JOINT
from fastsgd.encoders.table.encoding import TableEncoding
from fastsgd.encoders.table.words import Words


def table_parts(encoding: TableEncoding, encoded: list[Encoded]) -> Iterator[Part]:
    """One for each column and each pair of columns, but with each word of a text by itself."""
    starts, numbers, of_pair = encoding.starts, count(), defaultdict(list)
    for number, cross in enumerate(encoding.crosses, len(starts) - len(encoding.crosses)):
        of_pair[cross.columns].append(number)

    def part(chosen: list[int], name: str | Namer) -> Part:
        offsets, columns, values, _ = encoding.rows(encoded, chosen)
        return Part(offsets, columns, values, name)

    for k, column in enumerate(encoding.used):
        together, cells = of_pair.pop((k, k), []), encoded[k].cells
        for feature, number in zip(column.features, numbers, strict=False):
            if isinstance(feature, Words) and isinstance(cells, Cells):
                yield part([number], _word_namer(column.name, feature, cells, starts[number]))
            else:
                together.append(number)
        yield part(together, column.name)
    for (a, b), own in of_pair.items():
        yield part(own, f"{encoding.used[a].name}{JOINT}{encoding.used[b].name}")


def _word_namer(name: str, words: Words, cells: Cells, start: int) -> Namer:
    if words.width is not None:
        return lambda row, column: f"{name}: {words.listed[column - start]}"
    texts = cells.by_row(np.fromiter(cells.texts(), object))
    analyzer, size = words.counter.analyzer, words.counter.width
    of_bucket = bucket_namer(lambda row: Corpus(analyzer, [texts[row]]).terms.strings(), size)
    return lambda row, column: f"{name}: {of_bucket(row, (column - start) % size)}"
