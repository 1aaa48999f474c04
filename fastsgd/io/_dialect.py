"""How a table's file is written, and how its reader would type an option."""

import shlex
from dataclasses import dataclass

THOUSANDS = (",", ".", " ", "'", "_")
_FLAGS = {"dates": "date"}


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    thousands: str | None = None
    quotes: bool = True
    padded_quotes: bool = True  # Whether a quote after spaces opens a cell too.
    in_shell: bool = False  # Whether messages name the command's flags, or Python's parameters.

    def __post_init__(self) -> None:
        separator = self.separator
        if separator is not None and not (
            isinstance(separator, str)
            and len(separator) == 1
            and separator.isascii()
            and not (separator.isalnum() or separator in '"\r\n\0')
        ):
            raise ValueError(f"separator must be one punctuation mark or a tab, not {separator!r}.")
        if self.decimal not in (".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.thousands not in (None, *THOUSANDS):
            marks = ", ".join(map(repr, THOUSANDS))
            raise ValueError(f"thousands must be one of {marks}, not {self.thousands!r}.")
        if self.thousands == self.decimal:
            other = self.option("decimal", ",."[self.decimal == ","])
            raise ValueError(
                f"{self.decimal!r} cannot mark both thousands and decimals. Pass {other} with it."
            )
        if self.quotes not in (True, False):
            raise ValueError(f"quotes must be True or False, not {self.quotes!r}.")
        try:
            "a".encode(self.encoding)
        except (LookupError, TypeError):
            raise ValueError(
                f"encoding must be a name such as utf-8 or cp1252, not {self.encoding!r}."
            ) from None

    def option(
        self, name: str, value: str | bool | list[str] | dict[str, str] | None = None
    ) -> str:
        """A parameter with its value, as a message advises it."""
        if not self.in_shell:
            return f"{name}={'' if value is None else repr(value)}"
        flag = f"--{'no-' * (value is False)}{_FLAGS.get(name, name)}"
        if value is None or isinstance(value, bool):
            return flag
        if isinstance(value, str):
            return f"{flag} {shlex.quote(value)}"
        words = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        return " ".join(f"{flag}{'=' if w.startswith('-') else ' '}{_in_quotes(w)}" for w in words)


def _in_quotes(word: str) -> str:
    return f"'{word}'" if (safe := shlex.quote(word)) == word else safe
