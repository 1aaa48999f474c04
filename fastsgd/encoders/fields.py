"""Between any encoder of a Pipeline and the value that a model file holds of it."""

from typing import TypeAlias

from fastsgd.encoders.saved import SavedEncoder, SavedTable
from fastsgd.encoders.table.encoder import TableEncoder, encoding_of, settings_of, teach
from fastsgd.encoders.text_fields import loaded_vectorizer, saved_vectorizer
from fastsgd.encoders.vectorizers import Vectorizer

Encoder: TypeAlias = TableEncoder | Vectorizer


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


def saved_encoder(encoder: Encoder) -> SavedEncoder:
    if not isinstance(encoder, TableEncoder):
        return saved_vectorizer(encoder)
    encoding = encoding_of(encoder)
    return SavedTable(settings_of(encoder), encoding)


def loaded_encoder(saved: SavedEncoder) -> Encoder:
    if not isinstance(saved, SavedTable):
        return loaded_vectorizer(saved)
    teach(encoder := TableEncoder(**vars(saved.settings)), saved.encoding)
    return encoder
