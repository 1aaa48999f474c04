"""The parameters and attributes of the vectorizers, as their docstrings describe them."""

from collections.abc import Callable
from typing import TypeVar

from fastsgd import docstrings

T = TypeVar("T")

PARAMETERS = {
    "input": (
        "{'content', 'filename', 'file'}",
        "Whether an item is a text, a path or an open file.",
    ),
    "encoding": ("str", "How bytes and files are decoded."),
    "decode_error": (
        "{'strict', 'ignore', 'replace'}",
        "What to do with bytes that do not decode.",
    ),
    "strip_accents": (
        "{'ascii', 'unicode'}, callable or None",
        "Remove accents; 'ascii' also removes whatever has no ASCII form.",
    ),
    "lowercase": ("bool", "Lower the texts first, as str.lower does."),
    "preprocessor": ("callable or None", "Takes the place of `lowercase` and `strip_accents`."),
    "tokenizer": ("callable or None", "Cuts a text into words, in place of `token_pattern`."),
    "stop_words": ("'english', list or None", "Words to leave out before n-grams are formed."),
    "token_pattern": (
        "str or None",
        "A regular expression for a word. If it has a group, the word is what that matches.",
    ),
    "ngram_range": ("(int, int)", "The fewest and the most words, or characters, in a term."),
    "analyzer": (
        "{'word', 'char', 'char_wb'} or callable",
        "What terms are made of: words, characters, or the characters of one word with a space "
        "on each side. A function gives the terms of a text itself.",
    ),
    "max_df": ("float or int", "Drop terms that are in more than this share, or number, of texts."),
    "min_df": ("float or int", "Drop terms that are in less than this share, or number, of texts."),
    "max_features": ("int or None", "Keep only this many of the most frequent terms."),
    "vocabulary": (
        "mapping, iterable or None",
        "The column of each term, or the terms in order. None learns them from the texts.",
    ),
    "n_features": ("int", "The number of columns that terms are hashed into."),
    "binary": ("bool", "Count a term once in a text, however often it occurs."),
    "dtype": ("dtype", "The type of the matrix's values."),
    "norm": ("{'l2', 'l1'} or None", "Scale each row to length 1 in this norm."),
    "alternate_sign": ("bool", "Let the hash also choose a sign, so that collisions cancel."),
    "use_idf": ("bool", "Multiply a term's count by 1 + log(texts / texts with the term)."),
    "smooth_idf": ("bool", "Add 1 to both numbers of texts in that formula."),
    "sublinear_tf": ("bool", "Use 1 + log(count) in place of a count."),
    "n_jobs": ("int or None", "Threads: None is one, and -1 all cores. The result is the same."),
}
ATTRIBUTES = {
    "vocabulary_": ("dict", "The column of each term. It is built when first asked for."),
    "fixed_vocabulary_": ("bool", "Whether `vocabulary` gave the terms."),
    "idf_": ("ndarray of shape (n_terms,)", "The factor of each column, if `use_idf`."),
}


def described(*attributes: str) -> Callable[[T], T]:
    """Adds a class's parameters, and these attributes, to its docstring."""

    def describe(kind: T) -> T:
        sections = docstrings.parameters_section(kind, PARAMETERS)
        if attributes:
            entries = [(name, *ATTRIBUTES[name]) for name in attributes]
            sections += docstrings.section("Attributes", entries)
        docstrings.insert(kind, sections)
        return kind

    return describe
