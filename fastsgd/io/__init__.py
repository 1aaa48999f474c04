"""Reading and writing svmlight text."""

from fastsgd.io._dump import dump_svmlight
from fastsgd.io._load import iter_svmlight, load_svmlight

__all__ = ["dump_svmlight", "iter_svmlight", "load_svmlight"]
