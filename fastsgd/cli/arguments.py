"""The command's arguments and help."""

import ast
import math
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from fastsgd import __version__
from fastsgd.cli.output import tell

# Spelt out, since the table in fitting/textbook.py imports NumPy. A test compares them.
LINEAR_MODELS = (
    "logistic_ridge", "logistic_regression", "svm", "l2_svm", "perceptron",
    "least_squares", "ridge", "lasso", "elastic_net", "svr",
)  # fmt: skip
KERNEL_MODELS = ("kernel_svm", "kernel_l2_svm", "kernel_svr", "kernel_regression")
TASK_MODELS = ("polynomial", "fm")
TREE_MODEL = "label_tree"
SGD_ONLY_MODELS = (*TASK_MODELS, "perceptron")
SVMLIGHT_OPTIONS = ("zero_based", "n_features")
TABLE_OPTIONS = (
    "target", "weight", "offset", "exposure", "group", "categorical", "numeric", "text", "date",
    "ignore", "ngrams", "buckets", "missing", "separator", "decimal", "thousands", "no_quotes",
    "encoding", "keep", "label_separator", "cross", "no_crosses",
)  # fmt: skip
_DEFAULT_MODELS = {"classify": "logistic_ridge", "regress": "ridge"}
REGRESSING_LOSSES = ("quantile", "poisson", "tweedie", "gamma")  # Likewise compared by a test.
_TUNED_BY_HAND = ("model", "alpha", "solver", "epochs", "init")
_REPEATS = "An option that gives a column its role may be repeated."
_WORDS = {"true": True, "false": False, "none": None, "null": None}


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break with the next option.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        tell(f"error: {message} (see {self.prog} --help)")
        self.exit(2)


def parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """That of the whole line, and that of each command."""
    parser = _Parser(prog="fastsgd", description="Train regularized loss models on sparse data.")
    parser.add_argument("--version", action="version", version=f"fastsgd {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    train = command("train", "fit a model and save it")
    predict = command("predict", "print a prediction for each row")
    evaluate = command("evaluate", "score a model on labelled rows")
    inspect = command("inspect", "describe a saved model")
    command("demo", "race scikit-learn on generated data")

    for reader in (predict, evaluate, inspect):
        reader.add_argument("model", metavar="MODEL", help="a file from train, or from save()")
    _add_data(train, "0 if column 0 occurs in any file")
    _add_data(predict, "as in the model's training data")
    _add_data(evaluate, "as in the model's training data")
    _add_training(train)
    for reader in (train, predict, evaluate):
        _add_tables(reader, reader is train)
    predict.add_argument(
        "--keep", action="append", metavar="NAME",
        help="print CSV, with this column of the table before the prediction; may be repeated",
    )  # fmt: skip
    evaluate.add_argument("--weight", metavar="NAME", help="a table's column of row weights")
    instead = predict.add_mutually_exclusive_group().add_argument
    instead("--proba", action="store_true", help="the probability of each class")
    instead("--top", type=_count, metavar="K", help="the K best classes or labels, with scores")
    instead("--explain", type=_count, metavar="N", help="the N largest reasons for each prediction")
    for printer in (train, predict, evaluate, inspect):
        printer.add_argument("--json", action="store_true", help="print JSON on standard output")
    return parser, dict(commands.choices)


def parse(argv: Sequence[str] | None) -> Namespace:
    parser, commands = parsers()
    arguments = parser.parse_args(argv)
    if arguments.command == "predict" and arguments.keep and arguments.json:
        commands["predict"].error("--keep prints CSV, so it cannot take --json")
    if arguments.command == "train":
        _check_going_on(commands["train"], arguments)
        by_hand = given_options(arguments, _TUNED_BY_HAND) or arguments.set or arguments.online
        arguments.tunes = arguments.target is not None and not by_hand
        loss = dict(arguments.set).get("loss", arguments.loss)
        if loss in REGRESSING_LOSSES and arguments.model in (None, *TASK_MODELS):
            arguments.task = arguments.task or "regress"
        arguments.task_is_open = not (arguments.task or arguments.model)
        if arguments.init is None:
            arguments.model = arguments.model or _DEFAULT_MODELS[arguments.task or "classify"]
        _check_training(commands["train"], arguments)
    return arguments


def _add_data(parser: ArgumentParser, usual_base: str) -> None:
    parser.add_argument(
        "data",
        nargs="+",
        metavar="DATA",
        help="a CSV, TSV or Parquet table, or svmlight text (also .gz, .bz2, .xz; - for standard "
        "input); or a SciPy .npz with a y",
    )
    parser.add_argument(
        "--zero-based",
        action=BooleanOptionalAction,
        help=f"whether the text counts columns from 0 or from 1 (default: {usual_base})",
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="threads; -1 for all cores")


def _add_tables(parser: ArgumentParser, training: bool) -> None:
    add = parser.add_argument_group("tables", _REPEATS if training else None).add_argument
    if training:
        add("--target", metavar="NAME", help="the column to predict; DATA is then a table")
        add("--weight", metavar="NAME", help="a column of row weights")
        add("--offset", metavar="NAME", help="a column that is added to the score")
        add("--exposure", metavar="NAME", help="the same for its logarithm, under a log link")
        add("--group", metavar="NAME", help="rows that share its value are held out together")
        for role in ("categorical", "numeric", "text"):
            add(f"--{role}", action="append", metavar="NAME", help="give a column this role")
        add("--date", type=_date, action="append", metavar="NAME[=FORMAT]",
            help="a column of dates, such as day=%%d/%%m/%%Y")  # fmt: skip
        add("--ignore", action="append", metavar="NAME", help="leave a column out")
        add("--missing", action="append", metavar="WORD",
            help="a word for a gap, in place of NA and the like; may be repeated")  # fmt: skip
        add("--cross", nargs=2, action="append", metavar=("A", "B"),
            help="cross these columns, in place of chosen ones; may be repeated")  # fmt: skip
        add("--no-crosses", action="store_true", default=None, help="choose no crosses")
        add("--ngrams", type=_count, metavar="N", help="also use runs of up to N words of text")
        add("--buckets", type=_count, metavar="N", help="hash words and categories into N columns")
    else:
        add("--target", metavar="NAME", help="the column of true values (default: as in training)")
        add("--text", metavar="NAME", help="the column that the model's vectorizer reads")
    add("--label-separator", type=_label_separator, metavar="TEXT",
        help="between the labels in a cell (default: a comma, or as in training)")  # fmt: skip
    add("--separator", type=_separator, metavar="CHARACTER", help="or tab (default: detected)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a point (default) or a comma")
    add("--thousands", metavar="MARK", help="what groups the digits of a number, as in 1,200")
    add("--no-quotes", action="store_true", default=None, help="quotes in the file are plain text")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")


def _add_training(train: ArgumentParser) -> None:
    add = train.add_argument
    add("-o", "--output", required=True, metavar="MODEL", help="where to save the model")
    add("--compact", action="store_true", help="save only what prediction needs")
    add("--prune", type=_size, metavar="SIZE",
        help="drop the weights of at most this size, from a linear model or a tree")  # fmt: skip
    add("--valid", metavar="DATA", action="append", help="rows to score only; may be repeated")
    add("--plot", metavar="IMAGE", help="draw the learning curve, as .png, .svg or .pdf")
    add("--n-features", type=int, metavar="N", help="columns (default: as many as the text uses)")
    add("--dtype", choices=["float64", "float32"], help="default: float64, for tables float32")
    add("--multilabel", action="store_true", default=None, help="labels are lists, such as 1,3")

    add = train.add_argument_group("the model").add_argument
    names = (*LINEAR_MODELS, *KERNEL_MODELS, *TASK_MODELS, TREE_MODEL)
    add("--model", choices=names, metavar="NAME",
        help=f"{', '.join(names)} (default: logistic_ridge, or ridge to regress)")  # fmt: skip
    add("--task", choices=["classify", "regress"], help="required for polynomial and fm")
    add("--solver", metavar="NAME", help="solve to the optimum, not by SGD; auto picks a solver")
    add("--loss", metavar="NAME", help="such as log_loss, hinge, squared_error, huber")
    add("--penalty", metavar="NAME", help="l2, l1, elasticnet or none")
    add("--alpha", type=_alpha, metavar="NUMBER|auto",
        help="the strength of the penalty; auto finds it on held-out rows")  # fmt: skip
    add("--scoring", metavar="NAME",
        help="what auto and early stopping aim at, such as roc_auc or neg_log_loss")  # fmt: skip
    add("--epochs", type=int, metavar="N", help="make N passes (default: until converged)")
    add("--seed", type=int, metavar="N", help="makes the result repeatable")
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE",
        help="any parameter of the estimator; may be repeated")  # fmt: skip

    add = train.add_argument_group("going on").add_argument
    add("--init", metavar="MODEL",
        help="go on from this SGD, polynomial or FM model, in one pass or --epochs")  # fmt: skip
    add("--online", action="store_true",
        help="learn rows in the order that they come; Ctrl-C or SIGTERM saves")  # fmt: skip

    add = train.add_argument_group("larger than memory").add_argument
    add("--stream", action="store_true", help="train from a cache on disk, in bounded memory")
    add("--cache-dir", metavar="DIR", help="where to keep it (default: ~/.cache/fastsgd)")
    add("--checkpoint", metavar="FILE", help="save progress there after each epoch or minute")
    add("--resume", action="store_true", help="go on from the checkpoint, if it exists")
    add(
        "--scheduler", metavar="ADDRESS", help="train on this Dask cluster, whose workers read DATA"
    )


def _check_going_on(train: ArgumentParser, arguments: Namespace) -> None:
    if arguments.init is None and not arguments.online:
        return
    way = "--online" if arguments.online else "--init"
    if arguments.stream:
        train.error(f"{way} cannot take --stream: --online itself reads DATA in bounded memory")
    for option in given_options(arguments, ("solver", "scheduler", "plot")):
        train.error(f"{way} cannot take {option}")
    if arguments.model in (*KERNEL_MODELS, TREE_MODEL) or "solver" in dict(arguments.set):
        train.error(f"{way} takes only SGD, polynomial and FM models")
    if arguments.multilabel and arguments.init is None:
        train.error("--online needs --init to know the labels of --multilabel")
    if arguments.online and arguments.epochs not in (None, 1):
        train.error("--online makes one pass, so it cannot take --epochs")
    if arguments.epochs is not None and arguments.epochs < 1:
        train.error("--epochs must be at least 1")


def _check_training(train: ArgumentParser, arguments: Namespace) -> None:
    model = arguments.model
    for option in ("cache_dir", "checkpoint", "resume"):
        served = arguments.stream or (arguments.online and option == "checkpoint")
        if getattr(arguments, option) and not served:
            train.error(f"--{option.replace('_', '-')} needs --stream")
    if arguments.resume and not arguments.checkpoint:
        train.error("--resume needs --checkpoint")
    if model in TASK_MODELS and not (arguments.task or arguments.init):
        train.error(f"--model {model} needs --task classify or --task regress")
    solving = arguments.solver is not None or "solver" in dict(arguments.set)
    if solving and model in SGD_ONLY_MODELS:
        train.error(f"--model {model} trains only by SGD, so it takes no --solver")
    if model == TREE_MODEL:
        for option in given_options(arguments, ("solver", "epochs", "plot", "scheduler")):
            train.error(f"--model {model} takes no {option}")
    if arguments.label_separator and not (arguments.multilabel or arguments.init):
        train.error("--label-separator needs --multilabel")
    if arguments.stream and model in (*KERNEL_MODELS, TREE_MODEL):
        train.error(f"--model {model} needs all its rows in memory, so it cannot --stream")
    if arguments.stream and solving:
        train.error("--solver needs all the rows in memory, so it cannot --stream")
    if arguments.cross and arguments.no_crosses:
        train.error("--cross cannot take --no-crosses")
    if arguments.offset is not None and arguments.exposure is not None:
        train.error("--exposure is an offset itself, so it cannot take --offset")
    if arguments.target is not None:
        for option in given_options(arguments, (*SVMLIGHT_OPTIONS, "scheduler")):
            train.error(f"{option} is for svmlight text, and --target for a table")
    if arguments.scheduler is not None:
        if not arguments.scheduler:
            train.error("--scheduler needs an address")
        for option in ("stream", "multilabel"):
            if getattr(arguments, option):
                train.error(f"--scheduler cannot take --{option}")
        if "-" in arguments.data:
            train.error("--scheduler needs files: its workers cannot read standard input")


def given_options(arguments: Namespace, names: Sequence[str]) -> list[str]:
    values = {name: getattr(arguments, name, None) for name in names}
    return [f"--{name.replace('_', '-')}" for name, value in values.items() if value is not None]


def _date(text: str) -> tuple[str, str | None]:
    name, equals, spelling = text.rpartition("=")
    return (name, spelling) if equals and "%" in spelling else (text, None)


def _alpha(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a number or auto, not {text!r}") from None


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _label_separator(text: str) -> str:
    if not text:
        raise ArgumentTypeError("expected at least one character")
    return _separator(text)


def _size(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise ArgumentTypeError(f"expected a number of at least 0, not {text!r}")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, literal(value)


def literal(text: str) -> Any:
    """A Python literal, or true, false or none; anything else is the text itself."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
