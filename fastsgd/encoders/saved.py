"""The encoder of a model file, without scikit-learn: what it was told, and what it has learnt."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from fastsgd.encoders import text
from fastsgd.io._archive import Section, Tree
from fastsgd.io._values import read_value, write_value

if TYPE_CHECKING:  # A model of texts does not wait for these.
    from fastsgd.encoders.table.encoding import TableEncoding
    from fastsgd.encoders.table.settings import TableSettings

KINDS = ("TableEncoder", *text.KINDS)


class SavedTable(NamedTuple):
    settings: "TableSettings"
    encoding: "TableEncoding"

    @property
    def kind(self) -> str:
        return "TableEncoder"

    def fields(self) -> Tree:
        return self.settings.fields() | self.encoding.fields()


class SavedText(NamedTuple):
    kind: str  # The vectorizer's class.
    parameters: Mapping[str, object]  # In the types that a model file holds.
    encoding: text.TextEncoding
    fixed_vocabulary: bool = False
    english_stop_words: bool = False  # Whether the stored words stand for "english".

    def fields(self) -> Tree:
        parameters = {name: write_value(value, name) for name, value in self.parameters.items()}
        tree = self.encoding.fields() | {"kind": self.kind, "parameters": parameters}
        if "terms" in tree:
            tree["fixed_vocabulary"] = self.fixed_vocabulary
        return tree | {"english_stop_words": True} if self.english_stop_words else tree


SavedEncoder: TypeAlias = SavedTable | SavedText


def read_encoder(fields: Section) -> SavedEncoder:
    if (kind := fields.choice("kind", KINDS)) == "TableEncoder":
        from fastsgd.encoders.table.encoding import TableEncoding
        from fastsgd.encoders.table.settings import TableSettings

        return SavedTable(TableSettings.read(fields), TableEncoding.read(fields))
    encoding, stored = text.TextEncoding.read(fields), fields.section("parameters")
    for name in sorted(stored.fields.keys() - text.PARAMETERS[kind]):
        stored.refuse(name, f"be a parameter of {kind}; a newer fastsgd may know it")
    parameters = {name: read_value(stored, name) for name in stored.fields}
    fixed = kind != "HashingVectorizer" and fields.flag("fixed_vocabulary")
    english = bool(fields.fields.get("english_stop_words"))
    return SavedText(kind, parameters, encoding, fixed, english)
