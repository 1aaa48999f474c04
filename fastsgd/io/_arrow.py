"""pyarrow, which only tables need."""

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv as arrow_csv
except ImportError as error:
    raise ImportError(
        f'Tables need pyarrow ({error}). Install it with: pip install "fastsgd[tables]"'
    ) from None

__all__ = [
    "PROBED_ROWS",
    "arrow_csv",
    "coded_if_repeating",
    "one_piece",
    "pa",
    "pc",
    "uuids_as_text",
]

PROBED_ROWS = 2048


def one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def uuids_as_text(column: pa.Array) -> pa.Array:
    """Any other column stays as it is."""
    if getattr(column.type, "extension_name", "") != "arrow.uuid":
        return column
    return pa.array([cell and str(cell) for cell in column.to_pylist()], pa.large_string())


def coded_if_repeating(values: pa.Array) -> pa.Array:
    """As a dictionary array with no unused value, where that is likely to save time."""
    kind, probe = values.type, values[:PROBED_ROWS]
    simple = pa.types.is_integer(kind) or kind in (pa.large_string(), pa.float64(), pa.float32())
    if len(values) <= PROBED_ROWS or not simple or probe.nbytes > 200 * PROBED_ROWS:
        return values
    repeats = len(probe.unique()) < 0.9 * PROBED_ROWS
    return values.dictionary_encode(null_encoding="encode") if repeats else values
