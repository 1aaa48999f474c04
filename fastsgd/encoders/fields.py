"""Any encoder in the model file: the way from each kind to its own fields."""

from typing import Any

from fastsgd.encoders import text_fields
from fastsgd.io._archive import Section

KINDS = [*text_fields.KINDS]


def is_encoder(step: Any) -> bool:
    return text_fields.is_vectorizer(step)


def write_encoder(encoder: Any) -> dict[str, Any]:
    return text_fields.write_vectorizer(encoder)


def read_encoder(fields: Section) -> tuple[Any, int]:
    """The encoder, and the number of columns that it gives."""
    return text_fields.read_vectorizer(fields)
