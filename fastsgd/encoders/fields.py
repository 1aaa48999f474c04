"""Any encoder: the way from each kind to its own fields, and to what it has learnt."""

from typing import TypeAlias

from fastsgd.encoders import text_fields
from fastsgd.encoders.table.encoder import TableEncoder, read_table_encoder, write_table_encoder
from fastsgd.encoders.vectorizers import Vectorizer
from fastsgd.io._archive import Section, Tree

Encoder: TypeAlias = TableEncoder | Vectorizer

KINDS = ["TableEncoder", *text_fields.KINDS]


def is_encoder(step: object) -> bool:
    """A vectorizer may be scikit-learn's own, or of a subclass."""
    return type(step) is TableEncoder or isinstance(step, Vectorizer)


def adopt(encoder: Encoder, fitted_twin: Encoder) -> None:
    """Gives an encoder what its clone has learnt. It keeps its own parameters."""
    # A clone has nothing but parameters until it is fitted, whoever wrote its class.
    parameters = fitted_twin.get_params(deep=False)
    for name, value in vars(fitted_twin).items():
        if name not in parameters:
            setattr(encoder, name, value)


def write_encoder(encoder: Encoder) -> Tree:
    if isinstance(encoder, TableEncoder):
        return write_table_encoder(encoder)
    return text_fields.write_vectorizer(encoder)


def read_encoder(fields: Section) -> tuple[Encoder, int]:
    """The encoder, and the number of columns that it gives."""
    if fields.choice("kind", KINDS) == "TableEncoder":
        return read_table_encoder(fields)
    return text_fields.read_vectorizer(fields)
