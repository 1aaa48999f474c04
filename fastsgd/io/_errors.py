"""Say what is wrong with svmlight text, and where."""

import re
from dataclasses import dataclass
from enum import IntEnum, auto

from fastsgd.io._limits import MAX_UNDECLARED_COLUMN
from fastsgd.io._options import ReadOptions

SHOWN_BYTES = 60


class Fault(IntEnum):
    """The faults of _kernels/svmlight_parse.h, in its order."""

    BAD_LABEL = auto()
    BAD_QUERY_ID = auto()
    MISSING_QUERY_ID = auto()
    BAD_PAIR = auto()
    COLUMN_TOO_LOW = auto()
    COLUMN_TOO_HIGH = auto()
    BAD_VALUE = auto()
    VALUE_OUTSIDE_DTYPE = auto()
    SUM_OUTSIDE_DTYPE = auto()
    LONE_CARRIAGE_RETURN = auto()


@dataclass(frozen=True)
class BadLine:
    """A fault in a block of lines. Only the reader of all the blocks knows its line in the file."""

    line: int
    text: bytes | bytearray
    cause: str

    def error(self, name: str, lines_before: int) -> ValueError:
        shown = repr(self.text[:SHOWN_BYTES].decode(errors="replace"))
        more = "..." if len(self.text) > SHOWN_BYTES else ""
        return ValueError(f"{name}, line {lines_before + self.line}: {shown}{more}: {self.cause}")


def explain(fault: Fault, line: int, rest: bytearray, options: ReadOptions) -> BadLine:
    """Word a fault that the kernel found at the start of `rest`."""
    about_row = fault in (Fault.MISSING_QUERY_ID, Fault.SUM_OUTSIDE_DTYPE)
    text = re.split(rb"[\r\n]" if about_row else rb"\s", rest, maxsplit=1)[0]
    return BadLine(line, text, _cause(fault, text, options))


def _cause(fault: Fault, text: bytes | bytearray, options: ReadOptions) -> str:
    if b"\0" in text or "\ufffd" in text.decode(errors="replace"):
        return "not UTF-8 text (only a path that ends in .gz, .bz2 or .xz is decompressed)"
    match fault:
        case Fault.BAD_LABEL if b":" in text:
            return (
                "a line must start with a label and a space. If this is label:weight, as LightGBM "
                "and XGBoost write row weights, take the weights out and give them as "
                "sample_weight. Only if a row may have no label, pass multilabel=True"
            )
        case Fault.BAD_LABEL if not options.multilabel and re.fullmatch(rb"[-+.\d]+,[\d,]+", text):
            return "a comma in the label: write decimals with a point, or pass multilabel=True"
        case Fault.BAD_LABEL:
            return "the label is not a finite number (a header line must start with #)"
        case Fault.BAD_QUERY_ID:
            return "qid must be a 64-bit integer"
        case Fault.MISSING_QUERY_ID:
            return "query_id=True, but no qid follows the label"
        case Fault.BAD_PAIR if token := re.match(rb"(cost|sid):", text):
            return f"SVMlight's {token[1].decode()}: token is unsupported; remove it"
        case Fault.BAD_PAIR if re.match(rb"-\d+:", text):
            return "the column is negative"
        case Fault.BAD_PAIR:
            return "expected column:value, with a whole number as the column"
        case Fault.COLUMN_TOO_LOW:
            return "column 0 in a file read with zero_based=False"
        case Fault.COLUMN_TOO_HIGH if options.n_features is not None:
            return (
                f"the column does not fit n_features={options.n_features}: "
                "raise it, or use feature hashing to fold the columns into that range"
            )
        case Fault.COLUMN_TOO_HIGH:
            return (
                f"the column is past the limit of {MAX_UNDECLARED_COLUMN:,}: use feature hashing "
                "to fold the columns into a smaller range, or declare the width with n_features"
            )
        case Fault.BAD_VALUE if text.endswith(b":"):
            return "the pair is cut short: it has no value"
        case Fault.BAD_VALUE if b"," in text:
            return "a comma in the value: write decimals with a point, and spaces between pairs"
        case Fault.BAD_VALUE:
            return "the value is not a finite number"
        case Fault.VALUE_OUTSIDE_DTYPE:
            return f"the value does not fit dtype {options.dtype}"
        case Fault.SUM_OUTSIDE_DTYPE:
            return f"the sum of a repeated column does not fit dtype {options.dtype}"
        case Fault.LONE_CARRIAGE_RETURN:
            return "this follows a lone carriage return: lines must end with LF or CRLF"
