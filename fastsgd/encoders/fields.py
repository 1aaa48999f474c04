"""Any encoder in the model file: the way from each kind to its own fields."""

from typing import Any

from fastsgd.encoders import text_fields
from fastsgd.encoders.table.encoder import TableEncoder, read_table_encoder, write_table_encoder
from fastsgd.io._archive import Section

KINDS = ["TableEncoder", *text_fields.KINDS]


def is_encoder(step: Any) -> bool:
    return type(step) is TableEncoder or text_fields.is_vectorizer(step)


def write_encoder(encoder: Any) -> dict[str, Any]:
    if isinstance(encoder, TableEncoder):
        return write_table_encoder(encoder)
    return text_fields.write_vectorizer(encoder)


def read_encoder(fields: Section) -> tuple[Any, int]:
    """The encoder, and the number of columns that it gives."""
    if fields.choice("kind", KINDS) == "TableEncoder":
        return read_table_encoder(fields)
    return text_fields.read_vectorizer(fields)
