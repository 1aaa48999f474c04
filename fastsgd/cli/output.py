"""What the command prints: messages, labels and tables of facts."""

import json
import math
import sys
from collections.abc import Mapping
from typing import Any, TextIO

MOST_LISTED = 30  # In a line for people to read.


def tell(message: str) -> None:
    """One line on standard error, whatever the message or the file names in it hold."""
    print(f"fastsgd: {printable(' '.join(message.split()))}", file=sys.stderr)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plain_label(label: Any) -> Any:
    """Text gives 1.0 for the label 1."""
    label = _plain(label)
    return int(label) if isinstance(label, float) and label.is_integer() else label


def show(facts: Mapping[str, Any], as_json: bool, file: TextIO | None = None) -> None:
    if as_json:
        print(json.dumps(_plain(facts)), file=file)
        return
    lines = _lines(_plain(facts), "")
    width = max(len(name) for name, _ in lines) + 2
    for name, value in lines:
        print(printable(f"{name:<{width}}{value}".rstrip()), file=file)


def _lines(facts: dict[str, Any], indent: str) -> list[tuple[str, str]]:
    lines = []
    for name, value in facts.items():
        if isinstance(value, dict) and value:
            lines += [(indent + name, ""), *_lines(value, indent + "  ")]
        elif isinstance(value, float):
            lines.append((indent + name, f"{value:.6g}"))
        elif isinstance(value, list) and len(value) > MOST_LISTED:
            first = json.dumps(value[:MOST_LISTED], ensure_ascii=False)[:-1]
            lines.append(
                (indent + name, f"{first}, ...] ({len(value):,} in all; --json lists them)")
            )
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append((indent + name, text))
    return lines


def _plain(value: Any) -> Any:
    """What strict JSON can hold: NaN is null, and infinity or any other object is text."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)
